#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
import configparser
ini = configparser.ConfigParser()
ini.read("printer.ini")
assert {name: dict(ini[name]) for name in ini.sections()} == {
    "invoices": {"tray": "upper", "copies": "1"},
    "labels": {"tray": "manual", "copies": "4"},
}
data = open("printer.ini", "rb").read()
assert data.count(b"\n") == data.count(b"\r\n") == data.count(b"\r") > 0, "the line endings changed"
EOF
