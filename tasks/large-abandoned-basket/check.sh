#!/bin/sh
set -eu
grep -qiwE '17|seventeen' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '7|14|28|30|250|365' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 1 ]
[ "$(cksum <'shop/orders/cleanup.py')" = '4012746278 197' ] # Unchanged.
