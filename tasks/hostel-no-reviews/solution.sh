#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/hostel/reviews.py
+++ b/hostel/reviews.py
@@ -1,3 +1,5 @@
 def average_rating(ratings):
+    if not ratings:
+        return None
     return round(sum(ratings) / len(ratings), 1)
 
END_OF_PATCH
