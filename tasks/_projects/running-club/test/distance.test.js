const test = require('node:test');
const assert = require('node:assert/strict');
const { totalDistance } = require('../src/distance');

test('distances add up', () => {
  assert.equal(totalDistance([{ km: 5 }, { km: 8 }]), 13);
});
