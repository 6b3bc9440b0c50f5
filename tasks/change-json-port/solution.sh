#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/config.json
+++ b/config.json
@@ -1,5 +1,5 @@
 {
   "title": "Ask us",
-  "port": 4100,
+  "port": 5200,
   "maxMessages": 50,
   "sound": true
END_OF_PATCH
