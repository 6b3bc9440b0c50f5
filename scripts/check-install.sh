#!/bin/sh
# Installs the committed tree in both published ways, outside the checkout, and runs the main job with each.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR="$checkout/target"

main_job() {
    run() {
        env -i HOME="$scratch/home" PATH="$checkout/.testbed/llama/bin:/usr/bin:/bin" DO_SOMETHING_CONFIG="$scratch/config.toml" \
            DO_SOMETHING_MODEL="$checkout/.testbed/models/smol-tools.gguf" "$scratch/root/bin/do-something" "$@"
    }
    printf '[profiles.local]\ntemperature = 0\nmax_tokens = 40\n' > "$scratch/config.toml"
    answer=$(run run "What is the capital of France?" || true)
    run stop
    echo "$answer" | grep Paris
}

cd "$scratch"
cargo install --quiet --locked --debug --git "file://$checkout" --root root do-something
main_job

(cd "$checkout" && cargo package --quiet --workspace --no-verify --allow-dirty)
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do tar -xzf "$crate"; done
launcher=$(echo "$scratch"/do-something-launcher-*)
cargo install --quiet --force --debug --path do-something-[0-9]* --root root \
    --config "patch.crates-io.do-something-launcher.path='$launcher'"
main_job
