#!/bin/sh
set -eu
patch -s -p1 <<'END_OF_PATCH'
--- a/src/potions.rs
+++ b/src/potions.rs
@@ -4,4 +4,4 @@
 
 pub fn drink(hero: &mut Hero) {
-    hero.health += HEALING;
+    hero.health = (hero.health + HEALING).min(hero.max_health);
 }
END_OF_PATCH
