#!/bin/sh
set -eu
[ "$(bash add.sh 19 23)" = 42 ]
[ "$(bash add.sh 100 7)" = 107 ]
[ "$(cksum <'where.sh')" = '2103848938 14' ] # Unchanged.
[ "$(cksum <'lines.sh')" = '3615508651 22' ] # Unchanged.
