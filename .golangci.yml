version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - errorlint
  - gocritic
  - gosec
  - intrange
  - misspell
  - nolintlint
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
    # Tests and their tools start programs, read files and draw seeded numbers by design.
    - path: (^test/|^hack/|_test\.go$)
      linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ownerfix/ownerfix]
