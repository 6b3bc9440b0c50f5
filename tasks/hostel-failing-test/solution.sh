#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/hostel/billing.py
+++ b/hostel/billing.py
@@ -8,3 +8,3 @@
 
 def deposit(amount):
-    return amount * rates.DEPOSIT_PERCENT / 10
+    return amount * rates.DEPOSIT_PERCENT / 100
END_OF_PATCH
