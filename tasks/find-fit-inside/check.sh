#!/bin/sh
set -eu
grep -qiwE 'geometry(\.js)?' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '(layout|viewer|captions)\.js' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 1 ]
[ "$(cksum <'geometry.js')" = '1901607637 143' ] # Unchanged.
