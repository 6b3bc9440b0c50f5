function pageCount(posts, perPage) {
  return Math.ceil(posts.length / perPage);
}

// Pages are numbered from 1.
function postsOnPage(posts, page, perPage) {
  const start = page * perPage;
  return posts.slice(start, start + perPage);
}

module.exports = { pageCount, postsOnPage };
