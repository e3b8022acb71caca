# Builds a wheel, a .vsix and an archive for each platform. A version tag also collects them in a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # Platforms are named as VS Code names them.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    env:
      PLATFORM: ${{ matrix.platform }}
      PROGRAM: tensorlint${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          # glibc 2.28 is the oldest that VS Code's remote server runs on.
          manylinux: "2_28"
          args: --release --strip --out dist

      - name: Take the program from the wheel
        run: |
          python -m zipfile --extract dist/*.whl wheel
          mkdir tensorlint
          cp wheel/*.data/scripts/"$PROGRAM" LICENSE tensorlint
          chmod +x "tensorlint/$PROGRAM"

      - name: Check that it works, and that the versions agree
        run: |
          found=$("tensorlint/$PROGRAM" check --format json tests/fixtures/founding/division-truncates-before-cast.onnxtxt)
          grep -q truncating-division <<< "$found"
          version=$(node --print "require('./editors/vscode/package.json').version")
          test "$("tensorlint/$PROGRAM" --version)" = "tensorlint $version"
          test "$GITHUB_REF_TYPE" != tag || test "$GITHUB_REF_NAME" = "v$version"

      - name: Package the extension and the archive
        run: |
          npm ci --prefix editors/vscode
          node editors/vscode/scripts/package.mjs --binary "tensorlint/$PROGRAM" --target "$PLATFORM" --out "dist/tensorlint-$PLATFORM.vsix"
          tar --create --gzip --file "dist/tensorlint-$PLATFORM.tar.gz" tensorlint

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum tensorlint-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes tensorlint-* SHA256SUMS
