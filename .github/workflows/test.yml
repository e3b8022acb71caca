# Runs the tests on each system that we release for. On Linux that is all of CI, with the editors and the linters.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: rust:bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: apt-get update && apt-get install --yes python3-venv && rustup component add clippy rustfmt
      - run: .ci/run

  other-systems:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [windows-2025, macos-15]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo test --locked --workspace
