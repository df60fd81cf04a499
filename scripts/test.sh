#!/usr/bin/env bash
# Run the unit and end-to-end tests; arguments go to pytest
source scripts/common.sh
mapfile -t packages < <(sed 's/#.*//' tests/packages/*.txt | xargs -n 1)
need "${packages[@]}"
build
(($#)) || set -- -n 2
exec /usr/bin/python3 -m pytest "$@"
