#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/stats.py
+++ b/stats.py
@@ -1,3 +1,3 @@
-def avg(values):
+def mean(values):
     return sum(values) / len(values)
 
--- a/summary.py
+++ b/summary.py
@@ -1,3 +1,3 @@
-from stats import avg, spread
+from stats import mean, spread
 
 with open("rain.txt") as file:
@@ -5,4 +5,4 @@
 
 print("total rain:", sum(rain), "mm")
-print("daily mean:", round(avg(rain)), "mm")
+print("daily mean:", round(mean(rain)), "mm")
 print("spread:", spread(rain), "mm")
END_OF_PATCH
