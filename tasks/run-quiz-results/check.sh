#!/bin/sh
set -eu
grep -qiwE '1,?581' "$ANSWER"
# An answer that lists the candidates does not pass.
others=$(grep -oiwE '47|112|68|95|131|74|527' "$ANSWER" | sort -fu | wc -l)
[ "$others" -le 2 ]
[ "$(cksum <'points.txt')" = '3633633387 20' ] # Unchanged.
