#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from units import *
assert [to_fahrenheit(c) for c in (100, 0, -40)] == [212, 32, -40]
assert to_kmh(10) == 36
EOF
