#!/usr/bin/env bash
# Load detox with threads, forks, execs and signals for SECONDS (60) in each rewriting mode, and under the full floor
source scripts/common.sh
if [[ ! ${1:-60} =~ ^[1-9][0-9]*$ ]]; then
	echo "usage: ./dev soak [SECONDS]" >&2
	exit 2
fi
need python3-pytest
build
SOAK_SECONDS=${1:-60} exec /usr/bin/python3 -m pytest -s tests/compat/test_soak.py
