const test = require('node:test');
const assert = require('node:assert/strict');
const { postsOnPage } = require('../src/pages');

test('the first page starts with the first post', () => {
  assert.deepEqual(postsOnPage(['a', 'b', 'c'], 1, 2), ['a', 'b']);
});
