#!/bin/sh
set -eu
[ "$(bash greet.sh Ada)" = 'Welcome, Ada!' ]
[ "$(bash greet.sh 'Bo Li')" = 'Welcome, Bo Li!' ]
[ "$(cksum <'today.sh')" = '1186575016 19' ] # Unchanged.
[ "$(cksum <'goodbye.sh')" = '888986850 31' ] # Unchanged.
