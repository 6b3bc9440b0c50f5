#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/scoring.py
+++ b/scoring.py
@@ -4,3 +4,3 @@
 
 def is_pass(score):
-    return score > 50
+    return score >= 50
END_OF_PATCH
