#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/library/loans.py
+++ b/library/loans.py
@@ -9,3 +9,3 @@
 
 def may_borrow(open_loans):
-    return open_loans <= policy.MAX_LOANS
+    return open_loans < policy.MAX_LOANS
END_OF_PATCH
