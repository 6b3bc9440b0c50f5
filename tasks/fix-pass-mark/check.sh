#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from scoring import *
assert is_pass(50) and is_pass(51) and not is_pass(49) and not is_pass(49.5)
assert percent(1, 4) == 25
EOF
