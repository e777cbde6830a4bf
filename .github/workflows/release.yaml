name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      GOFLAGS: -trimpath
      # Those on which OpenShift runs.
      ARCHITECTURES: amd64 arm64 ppc64le s390x
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache: false
    - uses: mamba-org/setup-micromamba@v2
    - name: Build the plugin's archives
      run: make dist
    # The Dockerfile runs no command, so no emulator is needed.
    - name: Build the image
      run: |
        for arch in $ARCHITECTURES; do
          make linux-manager GOARCH="$arch"
          buildah build --manifest ownerfix --platform "linux/$arch" --build-arg "TARGETARCH=$arch" \
            --label "org.opencontainers.image.source=$REPOSITORY" --label "org.opencontainers.image.version=$VERSION" .
        done
    - name: Publish the image and the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        image=ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION
        buildah login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
        buildah manifest push --all ownerfix "docker://$image"
        prerelease=false
        if [[ $VERSION == *-* ]]; then prerelease=true; fi
        gh release create "$VERSION" --verify-tag --prerelease="$prerelease" --generate-notes --notes "Image: $image" \
          dist/*.tar.gz dist/*.zip dist/checksums.txt dist/krew/ownerfix.yaml
