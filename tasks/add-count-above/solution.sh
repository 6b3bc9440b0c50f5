#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/stats.py
+++ b/stats.py
@@ -5,2 +5,6 @@
 def spread(values):
     return max(values) - min(values)
+
+
+def count_above(values, limit):
+    return sum(value > limit for value in values)
END_OF_PATCH
