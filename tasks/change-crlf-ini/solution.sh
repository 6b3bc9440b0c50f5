#!/bin/sh
set -eu
patch -s -p1 --binary <<'END_OF_PATCH'
--- a/printer.ini
+++ b/printer.ini
@@ -5,3 +5,3 @@
 [labels]
 tray = manual
-copies = 1
+copies = 4
END_OF_PATCH
