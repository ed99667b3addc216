package state

// LabelPullCache marks the volumes of pull caches, which belong to no cluster. Its
// value is the URL of the upstream, without credentials.
const LabelPullCache = "io.kjoin.pull-cache"

// LabelPullCacheLogin is "true" on such a volume if its images were pulled with credentials.
// It does not name the user, since some registries take a token in that place.
const LabelPullCacheLogin = "io.kjoin.pull-cache.login"
