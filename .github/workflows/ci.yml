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
          # go.mod names the oldest Go that an importer may have, and the node's programs need a later patch.
          go-version: 1.26.x
          check-latest: true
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

  cross:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
          # This job would end first, and save its cache under the other job's key.
          cache: false
      - run: hack/ci/cross

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          config: examples/zones.yaml
      - run: kubectl get nodes
