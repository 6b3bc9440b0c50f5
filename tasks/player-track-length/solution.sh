#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/clock.rs
+++ b/src/clock.rs
@@ -1,3 +1,3 @@
 pub fn minutes_and_seconds(seconds: u32) -> String {
-    format!("{}:{}", seconds / 60, seconds % 60)
+    format!("{}:{:02}", seconds / 60, seconds % 60)
 }
END_OF_PATCH
