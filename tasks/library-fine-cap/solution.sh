#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/library/policy.py
+++ b/library/policy.py
@@ -1,3 +1,4 @@
 LOAN_DAYS = {"adult": 21, "child": 14, "staff": 60, "visitor": 7}
 FINE_CENTS_PER_DAY = 20
+MAX_FINE_CENTS = 800
 MAX_LOANS = 5
--- a/library/fines.py
+++ b/library/fines.py
@@ -7,3 +7,3 @@
 
 def fine_cents(due, returned):
-    return days_late(due, returned) * policy.FINE_CENTS_PER_DAY
+    return min(days_late(due, returned) * policy.FINE_CENTS_PER_DAY, policy.MAX_FINE_CENTS)
END_OF_PATCH
