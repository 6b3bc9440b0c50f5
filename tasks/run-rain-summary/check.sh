#!/bin/sh
set -eu
grep -qiwE '759(mm)?' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '137|58|211|94|176|83' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 2 ]
[ "$(cksum <'rain.txt')" = '472457694 21' ] # Unchanged.
