#!/bin/sh
set -eu
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cat >"$tmp/check.rs" <<'EOF'
use player::*;
fn main() {
    for (seconds, text) in [(185, "Dawn (3:05)"), (60, "Dawn (1:00)"), (754, "Dawn (12:34)")] {
        assert_eq!(playlist::line(&track::Track { title: "Dawn".into(), seconds }), text);
    }
    assert_eq!((volume::louder(98), queue::next(2, 3)), (100, 0));
}
EOF
rustc --edition 2021 --crate-type lib --crate-name player --out-dir "$tmp" src/lib.rs
rustc --edition 2021 --extern player="$tmp/libplayer.rlib" -o "$tmp/check" "$tmp/check.rs"
"$tmp/check"
