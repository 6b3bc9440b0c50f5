#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
geometry.js
EOF
