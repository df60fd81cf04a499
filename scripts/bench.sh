#!/usr/bin/env bash
# Measure detox beside a native run and its peers; --help lists the options
source scripts/common.sh
mapfile -t packages < <(sed 's/#.*//' tests/packages/bench.txt | xargs -n 1)
need "${packages[@]}"
build >&2
exec /usr/bin/python3 tests/bench/bench.py "$@"
