#!/bin/sh
set -eu
grep -qiwE '15|fifteen' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '8|6|20|25' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 1 ]
[ "$(cksum <'rules.py')" = '3468594916 88' ] # Unchanged.
