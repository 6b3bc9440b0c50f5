# shellcheck shell=sh
# Read by the scripts that use Wine. It installs that, and makes a Windows in `$work` that goes when they exit.
# The preloader reserves an address that Windows needs. Without it, a program now and then finds its heap there, and fails with error 1359.
if [ ! -e /usr/lib/wine/wine64-preloader ] || ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-gcc >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        wine wine64 wine64-preloader gcc-mingw-w64-x86-64-posix
fi

work=$(mktemp -d)
export WINEPREFIX="$work/wine" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" LC_ALL=C.UTF-8
trap 'wineserver -k; wineserver -w; rm -rf "$work"' EXIT
mkdir "$WINEPREFIX" "$work/tmp"
wineserver -p
wine winecfg -v win10 >/dev/null 2>&1
# The tests' files must be on drive Z, where Linux's bash and git have the same paths.
for variable in TEMP TMP; do
    wine reg add 'HKCU\Environment' /f /v $variable /d "$(winepath -w "$work/tmp")" >/dev/null
done

# Rust's library imports this from Windows 10, and Wine 8 lacks it.
x86_64-w64-mingw32-gcc -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" -x c - -ladvapi32 <<'END'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) { return SystemFunction036(bytes, count); }
END
