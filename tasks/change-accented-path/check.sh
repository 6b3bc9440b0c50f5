#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
import configparser
ini = configparser.ConfigParser()
ini.read("café menu/prices.ini")
assert {name: {size: float(price) for size, price in ini[name].items()} for name in ini.sections()} == {
    "coffee": {"small": 3, "large": 4},
    "tea": {"small": 2, "large": 5},
}
EOF
