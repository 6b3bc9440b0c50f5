#!/bin/sh
# Installs do-something from a release's archive, after checking its sum. It needs curl and tar.
#
#   DO_SOMETHING_INSTALL_DIR    where the program goes; by default ~/.local/bin
#   DO_SOMETHING_DOWNLOAD_URL   a mirror of the release's files
set -eu

fail() {
    echo "error: $1" >&2
    exit 1
}

platform() {
    case "$(uname -s) $(uname -m)" in
    "Linux x86_64") echo linux-x86_64 ;;
    "Linux aarch64" | "Linux arm64") echo linux-aarch64 ;;
    "Darwin arm64") echo darwin-aarch64 ;;
    "Darwin x86_64") echo darwin-x86_64 ;;
    *) fail "There is no archive for $(uname -sm). Build it with cargo install." ;;
    esac
}

download() {
    curl --fail --silent --show-error --location --output "$work/$1" "$address/$1" ||
        fail "Cannot download $address/$1. Check your connection."
}

sum_of() {
    if command -v sha256sum >/dev/null; then sha256sum <"$1"; else shasum -a 256 <"$1"; fi | cut -d ' ' -f 1
}

main() {
    address=${DO_SOMETHING_DOWNLOAD_URL:-https://REPOSITORY/releases/download/vVERSION}
    folder=${DO_SOMETHING_INSTALL_DIR:-$HOME/.local/bin}
    archive=do-something-$(platform).tar.gz

    # The work is done beside the target, so that one rename replaces an older copy, even while it runs.
    mkdir -p "$folder" || fail "Cannot create $folder. Set DO_SOMETHING_INSTALL_DIR to a folder of yours."
    work=$(mktemp -d "$folder/.do-something.XXXXXX") ||
        fail "Cannot write to $folder. Set DO_SOMETHING_INSTALL_DIR to a folder of yours."
    trap 'rm -rf "$work"' EXIT

    download SHA256SUMS
    download "$archive"
    grep -qxF "$(sum_of "$work/$archive")  $archive" "$work/SHA256SUMS" ||
        fail "The download does not match its checksum, so nothing was installed. Try again."
    tar -xzf "$work/$archive" -C "$work"
    version=$("$work/do-something" --version) ||
        fail "The program does not run on this system, so nothing was installed. Build it with cargo install."
    mv -f "$work/do-something" "$folder/do-something"

    echo "Installed $version in $folder."
    case ":$PATH:" in
    *":$folder:"*) ;;
    *) echo "That folder is not on your PATH. Add it in your shell's profile." ;;
    esac
}

# Nothing runs before this line, so a download that was cut short does nothing.
main
