function createPost(title, body) {
  return { title, body, draft: true };
}

function publish(post) {
  return { ...post, draft: false };
}

module.exports = { createPost, publish };
