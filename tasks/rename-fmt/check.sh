#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
import subprocess, sys, teams
assert teams.display_name(" a b ") == "A B" and not hasattr(teams, "fmt") and teams.initials("a b") == "AB"
assert subprocess.check_output([sys.executable, "-B", "results.py"], text=True) == "team: Night Owls\nfinal score: 1581\n"
EOF
