#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/times.js
+++ b/src/times.js
@@ -3,5 +3,5 @@
 // Times are in seconds.
 function fastestTimes(times) {
-  return [...times].sort().slice(0, club.podiumSize);
+  return [...times].sort((a, b) => a - b).slice(0, club.podiumSize);
 }
 
END_OF_PATCH
