const defaults = require('./defaults');

exports.readingMinutes = (post) => Math.ceil(post.body.split(/\s+/).length / defaults.wordsPerMinute);
