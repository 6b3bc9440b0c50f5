#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/hostel/lists.py
+++ b/hostel/lists.py
@@ -1,7 +1,7 @@
-COLUMNS = ["Name", "Email"]
+COLUMNS = ["Name", "Email", "Country"]
 
 
 def guest_line(guest):
-    return " | ".join([guest.name, guest.email])
+    return " | ".join([guest.name, guest.email, guest.country])
 
 
END_OF_PATCH
