#!/bin/sh
# From a bare machine (Rust and Python 3) to a real answer. All that it fetches stays in target/demo.
set -eu
cd "$(dirname "$0")/.."
demo=$PWD/target/demo
echo "This demo uses a toy model of 135M parameters. It writes English, but it is far too small to code or call tools."
echo "For real work, run: do-something setup"

cargo build --release --locked
if [ ! -f "$demo/models/hybrid.gguf" ]; then
    mkdir -p "$demo/models"
    python3 -m venv "$demo/venv"
    "$demo/venv/bin/pip" install -q --disable-pip-version-check -c testbed/requirements.txt gguf safetensors numpy huggingface_hub
    "$demo/venv/bin/python" testbed/make_models.py "$demo/models"
fi

printf '[profiles.local]\ntemperature = 0\nserver.model = "models/smol-tools.gguf"\n' > "$demo/config.toml"
export DO_SOMETHING_CONFIG="$demo/config.toml" XDG_DATA_HOME="$demo/data" XDG_CACHE_HOME="$demo/cache"
agent=${CARGO_TARGET_DIR:-$PWD/target}/release/do-something
trap '"$agent" stop' EXIT
# --yes lets it install llama.cpp if there is none.
"$agent" run --yes "${1:-What is the capital of France?}"
