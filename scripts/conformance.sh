#!/usr/bin/env bash
# Run CPython's, Go's and stress-ng's tests natively and under detox, and compare them
source scripts/common.sh
need libpython3.11-testsuite golang-go stress-ng iproute2 tzdata
build
exec /usr/bin/python3 tests/conformance/compare.py "$@"
