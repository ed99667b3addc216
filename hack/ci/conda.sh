# shellcheck shell=bash
# A helper for installing packages from conda-forge. Sourced, not run.

# conda_install PREFIX PACKAGE...
conda_install() {
  "$(command -v micromamba mamba conda | head -n 1)" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}
