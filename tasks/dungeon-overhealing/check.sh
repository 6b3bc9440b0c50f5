#!/bin/sh
set -eu
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cat >"$tmp/check.rs" <<'EOF'
use dungeon::*;
fn main() {
    for (health, max_health, healed) in [(95, 100, 100), (10, 100, 30), (45, 50, 50), (110, 200, 130)] {
        let mut hero = hero::Hero { health, max_health };
        potions::drink(&mut hero);
        assert_eq!((hero.health, hero.max_health), (healed, max_health));
        combat::hit(&mut hero, 500);
        assert_eq!(hero.health, 0);
    }
    assert_eq!((levels::level(250), loot::share(10, 3)), (3, 3));
}
EOF
rustc --edition 2021 --crate-type lib --crate-name dungeon --out-dir "$tmp" src/lib.rs
rustc --edition 2021 --extern dungeon="$tmp/libdungeon.rlib" -o "$tmp/check" "$tmp/check.rs"
"$tmp/check"
