#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
After 7 failed logins.
EOF
