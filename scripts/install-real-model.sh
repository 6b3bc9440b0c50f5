#!/bin/sh
# Adds a real model to the testbed, and an engine that is fast enough for it. This step is optional, and CI skips it.
#
#   .testbed/real/SmolLM3-3B-Q4_K_M.gguf
#   .testbed/llama-native/bin/llama-server
#
# It takes about 15 minutes, a download of 6 GB and, for a while, 15 GB of disk. What is already there is kept.
# It needs a C++ compiler, beside what install-testbed.sh needs.
set -eu
cd "$(dirname "$0")/.."
scripts/install-testbed.sh
# .testbed may be a link that several checkouts share, so the build is given its physical path.
testbed=$(cd .testbed && pwd -P)
model=$testbed/real/SmolLM3-3B-Q4_K_M.gguf
engine=$testbed/llama-native/bin/llama-server

if [ ! -x "$engine" ] && ! command -v "${CXX:-c++}" >/dev/null; then
    echo "This needs a C++ compiler, to build llama.cpp." >&2
    exit 1
fi

if [ ! -f "$model" ]; then
    PATH="$testbed/llama/bin:$PATH" "$testbed/venv/bin/python" testbed/make_smollm3.py "$testbed/real"
fi

if [ ! -x "$engine" ]; then
    "$testbed/venv/bin/pip" install -q --disable-pip-version-check -r testbed/requirements-real-model.txt
    PATH="$testbed/venv/bin:$PATH" testbed/build_llama.sh "$testbed/llama-native"
fi

echo "The model is $model"
echo "The engine is $engine"
