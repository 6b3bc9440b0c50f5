#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/layout.js
+++ b/layout.js
@@ -5,11 +5,7 @@
 }
 
-function oldRows(count) {
-  return Math.ceil(count / 4);
-}
-
 function tile(photo) {
   return fitInside(photo, 240);
 }
 
-module.exports = { rows, oldRows, tile };
+module.exports = { rows, tile };
END_OF_PATCH
