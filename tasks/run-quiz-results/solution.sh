#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
1581
EOF
