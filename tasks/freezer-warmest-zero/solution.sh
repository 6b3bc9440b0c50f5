#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/peak.c
+++ b/src/peak.c
@@ -3,5 +3,5 @@
 int warmest(const int *samples, int count)
 {
-    int best = 0;
+    int best = samples[0];
     for (int i = 0; i < count; i++) {
         if (samples[i] > best)
END_OF_PATCH
