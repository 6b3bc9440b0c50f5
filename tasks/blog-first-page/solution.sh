#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/pages.js
+++ b/src/pages.js
@@ -5,5 +5,5 @@
 // Pages are numbered from 1.
 function postsOnPage(posts, page, perPage) {
-  const start = page * perPage;
+  const start = (page - 1) * perPage;
   return posts.slice(start, start + perPage);
 }
END_OF_PATCH
