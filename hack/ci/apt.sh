# shellcheck shell=bash
# Helpers for installing Debian packages. Sourced, not run.

can_install() {
  [[ $EUID == 0 && -f /etc/debian_version ]]
}

# apt_refresh tolerates a failure: a broken third-party source must not stop
# us, and a missing Debian index fails the next command anyway.
apt_refresh() {
  apt-get update -qq >/dev/null 2>&1 || true
}

# apt_install PACKAGE... installs those that are missing.
apt_install() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing ${missing[*]}"
  apt_refresh
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# apt_mirror prints the Debian mirror that apt is set up to use.
apt_mirror() {
  # shellcheck disable=SC2016 # apt expands the field
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# apt_download SUITE DIR PACKAGE... fetches packages of another Debian release
# into DIR, and leaves the host's own sources alone.
apt_download() {
  local suite=$1 dir=$2
  shift 2
  [[ -n $(apt_mirror) ]] || apt_refresh
  mkdir -p "$dir/lists/partial" "$dir/cache"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(apt_mirror) $suite main" >"$dir/sources.list"
  local options=(-qq -o "Dir::Etc::SourceList=$dir/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$dir/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$dir/cache" -o APT::Sandbox::User=root)
  apt-get "${options[@]}" update
  (cd "$dir" && apt-get "${options[@]}" download "$@")
}
