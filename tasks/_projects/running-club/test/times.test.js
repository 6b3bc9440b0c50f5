const test = require('node:test');
const assert = require('node:assert/strict');
const { fastestTimes } = require('../src/times');

test('the fastest comes first', () => {
  assert.deepEqual(fastestTimes([64, 61, 70, 66]), [61, 64, 66]);
});
