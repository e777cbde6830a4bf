# `make dist` runs this, and sets VERSION and REPOSITORY. It publishes nothing: .github/workflows/release.yaml does.
version: 2
project_name: kubectl-ownerfix

snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'

builds:
- main: ./cmd/kubectl-ownerfix
  targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
  # These compile as `make build` does, so both share Go's cache. A release adds -trimpath through GOFLAGS.
  env: [CGO_ENABLED=0]
  ldflags: ['-s -w -X main.version={{ .Env.VERSION }}']

archives:
- name_template: '{{ .ProjectName }}_{{ .Env.VERSION }}_{{ .Os }}_{{ .Arch }}'
  files: [LICENSE]
  format_overrides:
  - {goos: windows, formats: [zip]}

release:
  disable: true

checksum:
  name_template: checksums.txt

krews:
- name: ownerfix
  skip_upload: true
  # goreleaser writes a manifest only if it is told of an index.
  repository: {owner: kubernetes-sigs, name: krew-index}
  homepage: '{{ .Env.REPOSITORY }}'
  url_template: '{{ .Env.REPOSITORY }}/releases/download/{{ .Env.VERSION }}/{{ .ArtifactName }}'
  short_description: Explain "cannot set blockOwnerDeletion"
  description: |
    Finds the ServiceAccount and the missing finalizers permission behind
    "cannot set blockOwnerDeletion", from logs, dumps or a live cluster.
    It also predicts such refusals, and manages the ownerfix controller.
  caveats: |
    For completion, link kubectl-ownerfix as kubectl_complete-ownerfix and
    oc_complete-ownerfix on your PATH.
