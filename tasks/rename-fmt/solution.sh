#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/teams.py
+++ b/teams.py
@@ -1,3 +1,3 @@
-def fmt(name):
+def display_name(name):
     return name.strip().title()
 
--- a/results.py
+++ b/results.py
@@ -1,7 +1,7 @@
-from teams import fmt
+from teams import display_name
 
 with open("points.txt") as file:
     points = [int(line) for line in file]
 
-print("team:", fmt(" night owls "))
+print("team:", display_name(" night owls "))
 print("final score:", sum(points) * 3)
END_OF_PATCH
