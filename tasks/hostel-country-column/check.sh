#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from datetime import date
from hostel import billing, lists, register, reviews, stays
from hostel.guests import Guest
guests = [Guest("Mia", "mia@example.org", "Chile"), Guest("Raj", "raj@example.org", "India")]
june = lambda day: date(2024, 6, day)
for typed in ("raj@example.org", " raj@example.org", "raj@example.org  "):
    assert register.find_by_email(guests, typed) == guests[1]
assert register.find_by_email(guests, "no@example.org") is None
assert stays.nights(june(1), june(4)) == 3 and not stays.overlaps((june(1), june(3)), (june(3), june(5)))
assert billing.total("single", june(1), june(4)) == 120
assert billing.deposit(200) == 50 and billing.deposit(80) == 20
assert reviews.average_rating([]) is None and reviews.average_rating([4, 5, 5]) == 4.7
assert reviews.five_star_count([5, 4, 5]) == 2
assert lists.guest_table(guests) == ["Name | Email | Country", "Mia | mia@example.org | Chile", "Raj | raj@example.org | India"]
EOF
