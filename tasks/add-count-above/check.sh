#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from stats import *
assert count_above([1, 5, 7, 9], 5) == 2 and count_above([], 0) == 0 and count_above([3, 3], 2) == 2
assert avg([1, 2]) == 1.5 and spread([2, 9]) == 7
EOF
