#!/bin/sh
set -eu
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cat >"$tmp/check.c" <<'EOF'
#include <assert.h>
#include <string.h>
#include "hours.h"
#include "spaces.h"
#include "change.h"
int main(void)
{
    int taken[] = {1, 0, 0};
    assert(billed_hours(1) == 1 && billed_hours(60) == 1 && billed_hours(61) == 2 && billed_hours(120) == 2);
    assert(billed_hours(150) == 3 && free_spaces(taken, 3) == 2 && change_due(500, 350) == 150);
}
EOF
gcc -I. -Isrc -o "$tmp/check" "$tmp/check.c" src/*.c -lm
"$tmp/check"
