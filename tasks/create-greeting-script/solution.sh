#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- /dev/null
+++ b/greet.sh
@@ -0,0 +1,2 @@
+#!/bin/sh
+echo "Welcome, $1!"
END_OF_PATCH
