#!/bin/sh
# Installs mlx-lm into .testbed/mlx, and has a real mlx_lm.server make a tool call for the agent.
# Run scripts/install-testbed.sh first. Ollama's check is `pytest tests/backends/test_ollama.py`.
set -eu
cd "$(dirname "$0")/.."
[ "$(uname)" = Darwin ] && mlx=mlx || mlx='mlx[cpu]'
[ -x .testbed/mlx/bin/python ] || python3 -m venv .testbed/mlx
.testbed/mlx/bin/pip install -q --disable-pip-version-check "$mlx==0.32.5" mlx-lm==0.32.2
cargo build --locked
.testbed/venv/bin/pytest -q tests/backends/test_mlx.py
