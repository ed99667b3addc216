name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # hack/ci/release builds the last release from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # The pinned linters come from conda-forge, and the runner keeps its conda off the PATH.
      - run: echo "$CONDA/condabin" >>"$GITHUB_PATH"
      # The defaults do not last for several clusters at once.
      - run: sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=1048576
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs
          path: /tmp/kjoin-*-logs/
          if-no-files-found: ignore
