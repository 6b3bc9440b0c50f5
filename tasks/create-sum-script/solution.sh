#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- /dev/null
+++ b/add.sh
@@ -0,0 +1,2 @@
+#!/bin/sh
+echo $(($1 + $2))
END_OF_PATCH
