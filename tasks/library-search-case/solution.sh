#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/library/catalogue.py
+++ b/library/catalogue.py
@@ -1,5 +1,5 @@
 def search(books, text):
     """Return the books whose title contains the text."""
-    return [book for book in books if text in book.title]
+    return [book for book in books if text.lower() in book.title.lower()]
 
 
END_OF_PATCH
