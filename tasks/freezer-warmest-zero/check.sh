#!/bin/sh
set -eu
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cat >"$tmp/check.c" <<'EOF'
#include <assert.h>
#include <string.h>
#include "peak.h"
#include "alarm.h"
#include "sensor.h"
int main(void)
{
    int cold[] = {-20, -18, -25}, first[] = {-3, -9}, mixed[] = {-3, 4, 9};
    assert(warmest(cold, 3) == -18 && warmest(first, 2) == -3 && warmest(mixed, 3) == 9);
    assert(should_alarm(-14) && !should_alarm(-15) && to_celsius(120) == -20);
}
EOF
gcc -I. -Isrc -o "$tmp/check" "$tmp/check.c" src/*.c -lm
"$tmp/check"
