#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from shop.shipping.costs import shipping_cost
from shop.staff.wages import weekly_pay
assert [shipping_cost(cents) for cents in (1200, 4999, 5000, 5001)] == [495, 495, 0, 0]
assert [weekly_pay(hours, 10) for hours in (30, 40, 42, 50)] == [300, 400, 430, 550]
EOF
