#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/hours.c
+++ b/src/hours.c
@@ -3,4 +3,4 @@
 int billed_hours(int minutes)
 {
-    return minutes / 60;
+    return (minutes + 59) / 60;
 }
END_OF_PATCH
