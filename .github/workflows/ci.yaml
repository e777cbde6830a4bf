name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0 # `make verify` compares with the last release
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache: false # the checks run as root, whose cache this would not save
    - uses: mamba-org/setup-micromamba@v2
    - name: Run every check
      run: sudo env "PATH=$PATH" .ci/run
