#!/bin/sh
set -eu
node - <<'EOF'
const assert = require('node:assert/strict');
assert.deepEqual(require('./options.json'), { columns: 3, theme: 'dark', thumbnailWidth: 240, captions: true });
EOF
