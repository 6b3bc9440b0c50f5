#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/library/export.py
+++ b/library/export.py
@@ -1,9 +1,9 @@
 from library.books import Book
 
-HEADER = "title;author"
+HEADER = "title;author;year"
 
 
 def to_row(book: Book):
-    return f"{book.title};{book.author}"
+    return f"{book.title};{book.author};{book.year}"
 
 
END_OF_PATCH
