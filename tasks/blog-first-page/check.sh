#!/bin/sh
set -eu
node - <<'EOF'
const assert = require('node:assert/strict');
const { pageCount, postsOnPage } = require('./src/pages');
const { feed } = require('./src/feed');
const { createPost, publish } = require('./src/posts');
const live = publish(createPost('My First Long Walk', 'text'));
assert.deepEqual([1, 2].map((page) => postsOnPage([1, 2, 3], page, 2)), [[1, 2], [3]]);
assert.equal(pageCount([1, 2, 3], 2), 2);
assert.deepEqual(feed([live]), [{ title: 'My First Long Walk', url: '/posts/my-first-long-walk' }]);
assert.equal(feed(Array(30).fill(live)).length, 20);
EOF
