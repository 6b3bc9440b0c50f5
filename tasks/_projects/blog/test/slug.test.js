const test = require('node:test');
const assert = require('node:assert/strict');
const { slugify } = require('../src/slug');

test('a slug is in lower case', () => {
  assert.equal(slugify('Hello World'), 'hello-world');
});
