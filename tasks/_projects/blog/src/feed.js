const defaults = require('./defaults');
const { postUrl } = require('./links');

function feed(posts) {
  return posts.slice(0, defaults.feedItems).map((post) => ({ title: post.title, url: postUrl(post) }));
}

module.exports = { feed };
