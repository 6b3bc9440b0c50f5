#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
markup.js
EOF
