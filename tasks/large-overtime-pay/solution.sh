#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/shop/staff/wages.py
+++ b/shop/staff/wages.py
@@ -9,3 +9,3 @@
 def weekly_pay(hours, rate):
     extra = overtime_hours(hours)
-    return (hours - extra) * rate + extra * rate
+    return (hours - extra) * rate + extra * rate * OVERTIME_FACTOR
END_OF_PATCH
