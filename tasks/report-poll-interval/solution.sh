#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
45 seconds.
EOF
