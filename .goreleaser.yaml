# hack/ci/goreleaser runs this. A tag vX.Y.Z makes a draft release.
version: 2
project_name: kjoin

before:
  hooks:
    - mkdir -p bin/completions
    - sh -ec 'for shell in bash zsh fish; do go run ./cmd/kjoin completion $shell >bin/completions/kjoin.$shell; done'

builds:
  - main: ./cmd/kjoin
    env: [CGO_ENABLED=0]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  - name_template: kjoin-v{{ .Version }}-{{ .Os }}-{{ .Arch }}
    format_overrides: [{goos: windows, formats: [zip]}]
    # The README links to the manual and the examples.
    files: [LICENSE, "*.md", docs, examples, {src: bin/completions/*, dst: completions, strip_parent: true}]

checksum:
  name_template: SHA256SUMS

nfpms:
  - formats: [deb, rpm]
    maintainer: The kjoin authors
    description: Kubernetes clusters whose nodes are containers
    license: Apache-2.0
    contents:
      - {src: LICENSE, dst: /usr/share/doc/kjoin/copyright}
      - {src: bin/completions/kjoin.bash, dst: /usr/share/bash-completion/completions/kjoin}
      - {src: bin/completions/kjoin.fish, dst: /usr/share/fish/vendor_completions.d/kjoin.fish}
      - {src: bin/completions/kjoin.zsh, dst: /usr/share/zsh/vendor-completions/_kjoin, packager: deb}
      - {src: bin/completions/kjoin.zsh, dst: /usr/share/zsh/site-functions/_kjoin, packager: rpm}

homebrew_casks:
  - description: Kubernetes clusters whose nodes are containers
    homepage: https://github.com/kjoin/kjoin
    repository: {owner: kjoin, name: homebrew-tap}
    # The recipe stays in dist/, since a draft's files cannot be downloaded.
    skip_upload: true
    completions: {bash: completions/kjoin.bash, zsh: completions/kjoin.zsh, fish: completions/kjoin.fish}

snapshot:
  version_template: '{{ envOrDefault "VERSION" "0.0.0-snapshot" }}'

changelog:
  disable: true

release:
  github: {owner: kjoin, name: kjoin}
  draft: true
