#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/newsletter.js
+++ b/src/newsletter.js
@@ -6,5 +6,5 @@
 
 function recipients(members) {
-  return members.map((member) => member.email);
+  return members.filter((member) => member.active).map((member) => member.email);
 }
 
END_OF_PATCH
