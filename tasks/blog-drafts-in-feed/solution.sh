#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/feed.js
+++ b/src/feed.js
@@ -3,5 +3,5 @@
 
 function feed(posts) {
-  return posts.slice(0, defaults.feedItems).map((post) => ({ title: post.title, url: postUrl(post) }));
+  return posts.filter((post) => !post.draft).slice(0, defaults.feedItems).map((post) => ({ title: post.title, url: postUrl(post) }));
 }
 
END_OF_PATCH
