#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/teams.py
+++ b/teams.py
@@ -5,2 +5,6 @@
 def initials(name):
     return "".join(word[0].upper() for word in name.split())
+
+
+def longest(names):
+    return max(names, key=len)
END_OF_PATCH
