#!/usr/bin/env bash
# Check the layers, the format, the static analysis and the strict build of the named files, or of everything
source scripts/common.sh

RUFF_VERSION=0.17.8
ruff=build/ruff-$RUFF_VERSION/bin/ruff

# Runs one tool on those files that match a pattern, and remembers a failure so that one pass reports them all.
check() {
	local matching
	mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -E -- "$1")
	((${#matching[@]})) || return 0
	"${@:2}" "${matching[@]}" || failed+=("${*:2}")
}

run_ruff() {
	if [[ ! -x $ruff ]]; then
		/usr/bin/python3 -m venv "${ruff%/bin/ruff}" || return
		"${ruff%/ruff}/pip" install -q "ruff==$RUFF_VERSION" || return
	fi
	"$ruff" "$@"
}

# Tests need no annotations. Each folder is checked apart, since each is its own import path.
run_mypy() {
	local -A folders=()
	local file folder status=0 group
	for file; do
		[[ $file == tests/* && ! $file =~ ^tests/(bench|conformance)/ || $file =~ /(test_[^/]*|conftest)\.py$ ]] ||
			folders[$(dirname "$file")]+=$file$'\n'
	done
	for folder in "${!folders[@]}"; do
		mapfile -t group < <(printf %s "${folders[$folder]}")
		/usr/bin/python3 -m mypy --strict --no-error-summary --cache-dir build/mypy "${group[@]}" || status=1
	done
	return $status
}

need clang-format clang-tidy shellcheck mypy python3-venv git libc6-dev-arm64-cross libc6-dev-riscv64-cross
need libsystemd-dev libcurl4-openssl-dev # for the test programs that include their headers
failed=()
build || failed+=("the build")
mapfile -t files < <(git ls-files -co --exclude-standard -- "$@" | xargs -r -d '\n' ls -d 2>/dev/null)
((${#files[@]})) || { echo "lint: no such file in the checkout: $*" >&2 && exit 2; }

# Always the whole tree, since a change in one file can put another in the wrong.
/usr/bin/python3 scripts/check_folders.py || failed+=("the layers of scripts/folders.txt")
check '\.(c|h|cc)$' clang-format --dry-run -Werror
check '\.py$' run_ruff check -q
check '\.py$' run_ruff format -q --diff
check '\.py$' run_mypy
check '(\.sh|^dev|^\.ci/run)$' shellcheck -x -e SC2119,SC2120 # build may be called without targets
check '\.(c|cc)$' /usr/bin/python3 scripts/tidy.py

if ((${#failed[@]})); then
	printf 'lint: failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
echo "lint: ${#files[@]} files are clean"
