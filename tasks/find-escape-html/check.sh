#!/bin/sh
set -eu
grep -qiwE 'markup(\.js)?' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '(index|time|users)\.js' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 1 ]
[ "$(cksum <'markup.js')" = '2960744637 128' ] # Unchanged.
