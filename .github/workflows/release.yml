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
          - { platform: linux-x86_64, runner: ubuntu-22.04 }
          - { platform: linux-aarch64, runner: ubuntu-22.04-arm }
          - { platform: darwin-aarch64, runner: macos-15 }
          - { platform: darwin-x86_64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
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
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: do-something-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish, with the registry's entry and the installer
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          packaging/prepare-release.sh . "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "${GITHUB_REF_NAME#v}"
          gh release create "$GITHUB_REF_NAME" --generate-notes do-something-*.tar.gz SHA256SUMS agent.json install.sh
