# shellcheck shell=bash
# The build with AddressSanitizer and UBSan, which ./dev fuzz and ./dev sanitize share.
source scripts/common.sh

sanitized=build/sanitized

# Builds the named ninja targets there. Callers take turns, since tests that run side by side use both verbs.
build_sanitized() (
	mkdir -p build
	exec 9>$sanitized.lock
	flock 9
	need clang libclang-rt-dev
	build
	if [[ ! -f $sanitized/build.ninja ]]; then
		CC=clang meson setup $sanitized -Dtests=true -Dfuzzers=true -Doptimization=1 -Db_sanitize=address,undefined \
			-Db_lundef=false -Dc_args=-fno-sanitize-recover=all >/dev/null || cat $sanitized/meson-logs/meson-log.txt
	elif ! ninja -C $sanitized -t query "$@" &>/dev/null; then
		meson setup --reconfigure $sanitized >/dev/null || cat $sanitized/meson-logs/meson-log.txt
	fi
	ninja -C $sanitized --quiet "$@"
)
