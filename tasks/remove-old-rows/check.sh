#!/bin/sh
set -eu
node - <<'EOF'
const assert = require('node:assert/strict');
const layout = require('./layout.js');
assert.deepEqual(Object.keys(layout).sort(), ['rows', 'tile']);
assert.doesNotMatch(require('node:fs').readFileSync('layout.js', 'utf8'), /function oldRows/);
assert.equal(layout.rows(7, 3), 3);
assert.deepEqual(layout.tile({ width: 480, height: 200 }), { width: 240, height: 100 });
EOF
