module.exports = { postsPerPage: 10, feedItems: 20, wordsPerMinute: 200, excerptLength: 80 };
