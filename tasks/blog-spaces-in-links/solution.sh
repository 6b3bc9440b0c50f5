#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/slug.js
+++ b/src/slug.js
@@ -1,4 +1,4 @@
 function slugify(title) {
-  return title.trim().toLowerCase().replace(' ', '-');
+  return title.trim().toLowerCase().replace(/\s+/g, '-');
 }
 
END_OF_PATCH
