#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/hostel/register.py
+++ b/hostel/register.py
@@ -2,5 +2,5 @@
     """Return the guest with this address, or None."""
     for guest in guests:
-        if guest.email == email:
+        if guest.email == email.strip():
             return guest
     return None
END_OF_PATCH
