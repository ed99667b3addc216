# shellcheck shell=sh
# The one set of Go settings for builds, checks and tests. Sourced, not run.
# Go's build cache is keyed by them, so each further set would compile every dependency again.
# A base from packages is compiled with the same set.
GOFLAGS="$(go env GOFLAGS) -gcflags=all=-dwarf=false"
export GOFLAGS CGO_ENABLED=0
