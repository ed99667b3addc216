name: Vulnerabilities

on:
  pull_request:
    paths: [go.mod, go.sum]
  schedule:
    - cron: "43 3 * * 1"

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
          check-latest: true
      - run: hack/ci/vulnerabilities
