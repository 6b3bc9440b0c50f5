#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
import stats, subprocess, sys
assert stats.mean([1, 2]) == 1.5 and not hasattr(stats, "avg") and stats.spread([2, 9]) == 7
output = subprocess.check_output([sys.executable, "-B", "summary.py"], text=True)
assert output == "total rain: 759 mm\ndaily mean: 126 mm\nspread: 153 mm\n"
EOF
