#!/bin/sh
set -eu
grep -qiwE '7|7th|seven|seventh' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '[35]|10|11|35|48' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 1 ]
[ "$(cksum <'shop/accounts/lockout.py')" = '336901953 118' ] # Unchanged.
