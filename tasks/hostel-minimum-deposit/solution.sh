#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/hostel/rates.py
+++ b/hostel/rates.py
@@ -2,2 +2,3 @@
 BREAKFAST = 6
 DEPOSIT_PERCENT = 25
+MIN_DEPOSIT = 10
--- a/hostel/billing.py
+++ b/hostel/billing.py
@@ -8,3 +8,3 @@
 
 def deposit(amount):
-    return amount * rates.DEPOSIT_PERCENT / 100
+    return max(amount * rates.DEPOSIT_PERCENT / 100, rates.MIN_DEPOSIT)
END_OF_PATCH
