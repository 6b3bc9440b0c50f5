#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/library/fines.py
+++ b/library/fines.py
@@ -3,5 +3,5 @@
 
 def days_late(due, returned):
-    return (returned - due).days
+    return max(0, (returned - due).days)
 
 
END_OF_PATCH
