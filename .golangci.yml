version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      # In lax mode, an import passes unless it is denied and no longer entry allows it.
      rules:
        node:
          list-mode: lax
          files:
            - "**/pkg/node/**"
            - "!$test"
          deny:
            - pkg: github.com/kjoin/kjoin/
              desc: package node imports nothing else of kjoin
        values:
          list-mode: lax
          files:
            - "**/pkg/kubeadm/**"
            - "**/pkg/config/**"
          deny:
            - pkg: github.com/kjoin/kjoin/pkg/cluster
              desc: kubeadm and config are below cluster
        actions:
          list-mode: lax
          files:
            - "**/pkg/cluster/create/actions/**"
            - "!$test"
          allow:
            - github.com/kjoin/kjoin/pkg/cluster/internal/kube/kubeconfig$
            - github.com/kjoin/kjoin/pkg/cluster/internal/kube/pki$
            - github.com/kjoin/kjoin/pkg/internal/
            - github.com/kjoin/kjoin/pkg/kubeadm$
            - github.com/kjoin/kjoin/pkg/node$
          deny:
            - pkg: github.com/kjoin/kjoin/
              desc: actions import only node, kubeadm and leaf packages
        kubeadm-importers:
          list-mode: lax
          files:
            - "$all"
            - "!**/pkg/kubeadm/**"
            - "!**/pkg/cluster/create/actions/**"
            - "!**/pkg/cluster/internal/distro/kubeadm/**"
            - "!**/pkg/cluster/example_node_test.go"
            - "!**/test/e2e/rejoin_test.go"
          deny:
            - pkg: github.com/kjoin/kjoin/pkg/kubeadm
              desc: only actions and distro/kubeadm know kubeadm
        actions-importers:
          list-mode: lax
          files:
            - "$all"
            - "!**/pkg/cluster/create/actions/**"
            - "!**/pkg/cluster/internal/distro/kubeadm/**"
            - "!**/pkg/cluster/example_node_test.go"
            - "!**/test/e2e/rejoin_test.go"
          deny:
            - pkg: github.com/kjoin/kjoin/pkg/cluster/create/actions
              desc: only distro/kubeadm runs actions
        distribution-importers:
          list-mode: lax
          files:
            - "$all"
            - "!**/pkg/cluster/internal/distro/known/**"
            - "!$test"
          deny:
            - pkg: github.com/kjoin/kjoin/pkg/cluster/internal/distro/kubeadm
              desc: only known names a distribution
            - pkg: github.com/kjoin/kjoin/pkg/cluster/internal/distro/k0s
              desc: only known names a distribution
        ops-importers:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!**/pkg/cluster/*.go"
            - "!**/pkg/cluster/internal/reconcile/**"
            - "!**/pkg/cluster/internal/fake/**"
          deny:
            - pkg: github.com/kjoin/kjoin/pkg/cluster/internal/ops
              desc: only cluster and reconcile import ops; what two of them share belongs in steps
        state:
          list-mode: lax
          files:
            - "**/pkg/cluster/internal/state/**"
            - "!$test"
          deny:
            - pkg: github.com/kjoin/kjoin/pkg/cluster/internal/distro
              desc: state is below distro
            - pkg: github.com/kjoin/kjoin/pkg/cluster/internal/network
              desc: state is below network
        docker:
          list-mode: lax
          files:
            - "$all"
            - "!**/pkg/cluster/internal/engine/*.go"
          deny:
            - pkg: github.com/docker/cli
              desc: only engine uses Docker's client
            - pkg: github.com/docker/docker
              desc: only engine uses Docker's client
            - pkg: github.com/moby/moby
              desc: only engine uses Docker's client
        kind:
          list-mode: lax
          files:
            - "$all"
          deny:
            - pkg: sigs.k8s.io/kind
              desc: kjoin takes no code from kind
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
