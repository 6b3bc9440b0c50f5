#!/bin/sh
# Lints the whole workspace, tests included, for Apple silicon. It runs on Linux, and links nothing.
# Needs micromamba, mamba or conda. conda-forge has Rust's library for that target in 1.96, but not in 1.95.
set -eu
cd "$(dirname "$0")/.."
toolchain=$PWD/.testbed/rust-macos
conda=$(command -v micromamba || command -v mamba || command -v conda)
[ -x "$toolchain/bin/cargo" ] ||
    "$conda" create -q -y -p "$toolchain" --override-channels -c conda-forge rust=1.96.0 rust-std-aarch64-apple-darwin=1.96.0

export PATH="$toolchain/bin:$PATH" CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/macos"
# Some build scripts want Apple's C compiler. Their output is never used, so `true` stands in for it.
export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true
cargo clippy --locked --workspace --all-targets --target aarch64-apple-darwin -- -D warnings
