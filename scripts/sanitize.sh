#!/usr/bin/env bash
# Run tests of the commands under AddressSanitizer and UBSan, and fail on any report; arguments go to pytest
#
# Without arguments, the tests are those of tests/sanitizers/selection.txt. The runtime is built without sanitizers.
source scripts/sanitized_build.sh
mapfile -t packages < <(sed 's/#.*//' tests/packages/*.txt | xargs -n 1)
need "${packages[@]}"
build_sanitized all

if ((!$#)); then
	mapfile -t selection < <(sed '/^#/d' tests/sanitizers/selection.txt | xargs -n 1)
	set -- "${selection[@]}"
fi

# Reports go to files, so that one counts even if its test expects a failure or ignores the process.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports"
export ASAN_OPTIONS=log_path=$reports/report UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1

export LSAN_OPTIONS=suppressions=$PWD/tests/sanitizers/leaks.txt:print_suppressions=0

status=0
DETOX_SANITIZED=1 /usr/bin/python3 -m pytest "$@" || status=$?
if [[ $(ls "$reports") ]]; then
	tail -n +1 -v "$reports"/* >&2
	echo "sanitize: failed: the sanitizers made the reports above" >&2
	exit 1
fi
exit $status
