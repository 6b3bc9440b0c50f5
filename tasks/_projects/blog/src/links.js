const { slugify } = require('./slug');

exports.postUrl = (post) => `/posts/${slugify(post.title)}`;
