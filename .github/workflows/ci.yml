name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - name: Install the minimum Rust version
        run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: .ci/run

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      # The pipeline tests need a Unix shell. On Windows, the installed tools are tried below instead.
      - run: cargo test --locked --workspace ${{ runner.os == 'Windows' && '--lib' || '' }}
      - run: .ci/install.sh
      - run: scripts/release.sh dist
      - uses: actions/upload-artifact@v4
        with:
          name: aiprof-${{ matrix.os }}
          path: dist/*.tar.gz
