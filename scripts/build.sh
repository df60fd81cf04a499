#!/usr/bin/env bash
# Build build/sandboxd/cli/detox, the unit tests and the benchmark
source scripts/common.sh
build "$@"
