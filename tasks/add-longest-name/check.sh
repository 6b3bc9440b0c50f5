#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from teams import *
assert longest(["zed", "night owls", "bees"]) == "night owls" and longest(["a"]) == "a"
assert fmt(" a b ") == "A B" and initials("night owls") == "NO"
EOF
