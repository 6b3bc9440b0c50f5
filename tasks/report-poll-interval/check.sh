#!/bin/sh
set -eu
grep -qiwE '45s?|forty-five' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '12|500|90' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 1 ]
[ "$(cksum <'settings.py')" = '3576748067 98' ] # Unchanged.
