#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/shop/shipping/costs.py
+++ b/shop/shipping/costs.py
@@ -4,5 +4,5 @@
 
 def shipping_cost(order_cents):
-    if order_cents > FREE_FROM_CENTS:
+    if order_cents >= FREE_FROM_CENTS:
         return 0
     return FLAT_RATE_CENTS
END_OF_PATCH
