#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/index.js
+++ b/index.js
@@ -3,5 +3,4 @@
 
 function render(message) {
-  console.log('DEBUG', message);
   return `<p>${clock(message.minutes)} ${escapeHtml(message.text)}</p>`;
 }
END_OF_PATCH
