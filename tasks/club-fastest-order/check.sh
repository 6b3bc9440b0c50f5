#!/bin/sh
set -eu
node - <<'EOF'
const assert = require('node:assert/strict');
const { fastestTimes } = require('./src/times');
const { totalDistance } = require('./src/distance');
const { recipients, subject } = require('./src/newsletter');
const { join, leave } = require('./src/members');
assert.deepEqual(fastestTimes([102, 98, 1000, 110]), [98, 102, 110]);
assert.deepEqual([[], [{ km: 4 }], [{ km: 5 }, { km: 8 }, { km: 2 }]].map((runs) => totalDistance(runs)), [0, 4, 15]);
assert.deepEqual(recipients([join('Al', 'al@example.org')]), ['al@example.org']);
assert.equal(subject('May'), 'River Runners in May');
EOF
