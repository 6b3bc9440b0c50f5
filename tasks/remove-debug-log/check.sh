#!/bin/sh
set -eu
node - <<'EOF'
const assert = require('node:assert/strict');
let logged = 0;
console.log = () => logged++;
assert.equal(require('./index.js').render({ minutes: 65, text: 'a<b' }), '<p>1:05 a&lt;b</p>');
assert.equal(logged, 0);
EOF
