#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/options.json
+++ b/options.json
@@ -1,5 +1,5 @@
 {
   "columns": 3,
-  "theme": "light",
+  "theme": "dark",
   "thumbnailWidth": 240,
   "captions": true
END_OF_PATCH
