name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # Linux builds in an older system, since a binary needs the glibc that it was built with, or a later one.
          - { platform: linux-x86_64, runner: ubuntu-24.04, container: "buildpack-deps:jammy" }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm, container: "buildpack-deps:jammy" }
          - { platform: darwin-aarch64, runner: macos-15 }
          - { platform: darwin-x86_64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0
      - run: cargo build --release --locked
      - name: Check the version and pack
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          test "$(target/release/do-something --version)" = "do-something ${GITHUB_REF_NAME#v}"
          mkdir -p dist/completions
          cp target/release/do-something LICENSE README.md dist
          for shell in bash zsh fish; do
            dist/do-something completions "$shell" > "dist/completions/do-something.$shell"
          done
          tar -czf "do-something-$PLATFORM.tar.gz" -C dist .
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: do-something-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish, with the registry's entry and the installer
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          packaging/prepare-release.sh . "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "${GITHUB_REF_NAME#v}"
          gh release create "$GITHUB_REF_NAME" --generate-notes do-something-*.tar.gz SHA256SUMS agent.json install.sh
