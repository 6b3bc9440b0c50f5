#!/bin/sh
set -eu
cat >"$ANSWER" <<'EOF'
759 mm.
EOF
