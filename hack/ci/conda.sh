# shellcheck shell=bash
# Helpers for installing packages from conda-forge. Sourced, not run.

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# conda_install PREFIX PACKAGE...
conda_install() {
  "$(conda_client)" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}
