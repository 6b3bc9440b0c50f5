#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
15.
EOF
