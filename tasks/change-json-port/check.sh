#!/bin/sh
set -eu
node - <<'EOF'
const assert = require('node:assert/strict');
assert.deepEqual(require('./config.json'), { title: 'Ask us', port: 5200, maxMessages: 50, sound: true });
EOF
