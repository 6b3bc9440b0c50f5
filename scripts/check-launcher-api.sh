#!/bin/sh
# Proves that the launcher crate still has the public API of its first release, in two ways:
#   1. Every public path, signature, field, variant and trait in that release's rustdoc JSON is in today's.
#   2. That release's own agent compiles against today's launcher.
# Needs Rust, Python 3.11 and the git history. It installs nothing.
set -eu
cd "$(dirname "$0")/.."
root=$PWD
release=ba4aa33

git cat-file -e "$release^{commit}" 2>/dev/null || {
    echo "Commit $release is not in this clone. Run \`git fetch --unshallow\`." >&2
    exit 1
}

# The project's own target folder is shared, so that dependencies are not checked a second time.
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$root/target}"
work=$root/target/launcher-api
rm -rf "$work"
for copy in release agent; do
    mkdir -p "$work/$copy"
    git archive "$release" | tar -x -C "$work/$copy"
done
rm -r "$work/agent/launcher"

# JSON output is unstable. Only rustdoc is let to use it, since build scripts rebuild when they see RUSTC_BOOTSTRAP.
cat >"$work/rustdoc" <<'END'
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json --cap-lints allow "$@"
END
chmod +x "$work/rustdoc"

# use_launcher FOLDER: makes the released agent depend on the launcher in FOLDER.
use_launcher() {
    sed -e '/^members = /d' -e '/^default-members = /d' \
        -e "s|^do-something-launcher = .*|do-something-launcher = { path = \"$1\" }|" \
        "$work/release/Cargo.toml" >"$work/agent/Cargo.toml"
    cp "$root/Cargo.lock" "$work/agent/Cargo.lock"
}

# describe_launcher FILE: writes the rustdoc JSON of the launcher in use to FILE.
describe_launcher() {
    json=$CARGO_TARGET_DIR/doc/do_something_launcher.json
    rm -f "$json" "$CARGO_TARGET_DIR/doc/do_something_launcher/index.html"
    RUSTDOC=$work/rustdoc cargo doc -q --manifest-path "$work/agent/Cargo.toml" --no-deps -p do-something-launcher
    mv "$json" "$1"
}

use_launcher ../release/launcher
describe_launcher "$work/released.json"
use_launcher ../../../launcher
describe_launcher "$work/current.json"
python3 launcher/tools/compare_api.py "$work/released.json" "$work/current.json"

cargo check -q --manifest-path "$work/agent/Cargo.toml"
echo "The agent of $release compiles against today's launcher."
