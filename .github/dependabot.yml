version: 2
updates:
  - package-ecosystem: gomod
    directory: /
    schedule: {interval: weekly}
    groups:
      modules: {patterns: ["*"]}
    # go.mod names the oldest client-go that an importer may have; see CONTRIBUTING.md.
    ignore:
      - dependency-name: k8s.io/*
      - dependency-name: sigs.k8s.io/*
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: monthly}
