#!/usr/bin/env bash
# Measure detox beside a native run and its peers; --help lists the options
source scripts/common.sh
need strace bubblewrap
build >&2
exec /usr/bin/python3 tests/bench/bench.py "$@"
