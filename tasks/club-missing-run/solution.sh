#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/distance.js
+++ b/src/distance.js
@@ -1,5 +1,5 @@
 function totalDistance(runs) {
   let total = 0;
-  for (let i = 1; i < runs.length; i++) {
+  for (let i = 0; i < runs.length; i++) {
     total += runs[i].km;
   }
END_OF_PATCH
