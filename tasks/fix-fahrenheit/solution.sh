#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/units.py
+++ b/units.py
@@ -1,4 +1,4 @@
 def to_fahrenheit(celsius):
-    return celsius * 9 / 5 - 32
+    return celsius * 9 / 5 + 32
 
 
END_OF_PATCH
