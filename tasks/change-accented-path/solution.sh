#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/café menu/prices.ini
+++ b/café menu/prices.ini	
@@ -5,3 +5,3 @@
 [tea]
 small = 2
-large = 4
+large = 5
END_OF_PATCH
