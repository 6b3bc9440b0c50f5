#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
17 days.
EOF
