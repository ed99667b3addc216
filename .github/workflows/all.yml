name: All suites

on:
  schedule:
    - cron: "17 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        # Each line is a shard. A test in test/all checks that they name each suite once.
        suites:
          - lint,apidiff,unit,fuzz,cross
          - e2e,library
          - slow,clients
          - podman,engines
          - k0s,parity
          - versions
          - conformance
          - cgroupv2
    steps:
      - uses: actions/checkout@v4
        with:
          # hack/ci/release builds the releases from the history.
          fetch-depth: 0
          persist-credentials: false
      # The node images of nine versions need the space.
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/hostedtoolcache
      # The defaults do not last for several clusters at once.
      - run: sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=1048576
      - run: |
          "$CONDA/condabin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/tools" \
            --override-channels --channel conda-forge micromamba
      - if: contains(matrix.suites, 'k0s')
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download v1.34.3+k0s.0 --repo k0sproject/k0s --pattern 'k0s-v*.0-amd64' --output "$RUNNER_TEMP/tools/k0s"
          gh release download v0.31.0 --repo kubernetes-sigs/kind --pattern kind-linux-amd64 --output "$RUNNER_TEMP/tools/kind"
          chmod +x "$RUNNER_TEMP"/tools/{k0s,kind}
      # Several suites need root on Debian and the engine of hack/ci/setup. A job's own container would get the
      # runner's Docker socket instead. An engine's data cannot be on overlayfs, so /var/lib is a volume.
      - env:
          SUITES: ${{ matrix.suites }}
        run: |
          mkdir "$RUNNER_TEMP/tmp"
          chmod 1777 "$RUNNER_TEMP/tmp"
          docker run --rm --init --privileged --cgroupns host --volume /var/lib --volume /lib/modules:/lib/modules:ro \
            --volume "$PWD:/src" --volume "$RUNNER_TEMP/tools:/tools" --volume "$RUNNER_TEMP/tmp:/tmp" --workdir /src \
            --env SUITES --env K0S=/tools/k0s --env KIND=/tools/kind --env KIND_IMAGE=kindest/node:v1.34.3 \
            golang:1.26-bookworm bash -ec '
              ln -s /tools/bin/micromamba /usr/local/bin/
              git config --global safe.directory "*"
              apt-get update -qq && apt-get install -qq -y --no-install-recommends default-jdk-headless jq kmod
              make test-all ALLFLAGS="-strict -suites $SUITES"'
      - if: failure()
        run: sudo find "$RUNNER_TEMP/tmp" -maxdepth 1 -name 'kjoin-*-logs' -exec mv -t . {} + && sudo chmod -R a+rX ./*-logs
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ strategy.job-index }}
          path: "*-logs/"
          if-no-files-found: ignore
