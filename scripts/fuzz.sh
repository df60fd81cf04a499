#!/usr/bin/env bash
# Fuzz the parsers with sanitizers: ./dev fuzz [TARGET...] [--seconds N], by default 600 s for each tests/fuzz/*.c
#
# A target's source may have comment lines " * Seeds: GLOB..." and " * Longest input: BYTES", and a TARGET.dict beside
# it. The corpus and any failing input are kept in build/fuzz/TARGET/.
source scripts/common.sh
shopt -s nullglob globstar

out=build/fuzz
sanitize=(-g -O1 "-fsanitize=address,undefined" -fno-sanitize-recover=all -fno-omit-frame-pointer)

misused() {
	echo "fuzz: $1" >&2
	echo "usage: ./dev fuzz [TARGET...] [--seconds N]" >&2
	exit 2
}

setting() {
	sed -n "s/^ \* $2: //p" "tests/fuzz/$1.c"
}

build_library() {
	need clang libclang-rt-dev musl-tools
	build sandboxd/libhosted.a
	if [[ ! -f $out/library/build.ninja ]]; then
		CC=clang CFLAGS="${sanitize[*]} -fsanitize=fuzzer-no-link" \
			meson setup "$out/library" --buildtype=plain -Db_lundef=false >/dev/null
	fi
	ninja -C "$out/library" --quiet sandboxd/libhosted.a
}

# Small programs of the kinds that no system folder offers.
build_seeds() {
	local source=tests/programs/rewriter/threads.c
	mkdir -p "$out/seeds"
	musl-gcc -Os -static -o "$out/seeds/musl" "$source"
	strip -o "$out/seeds/musl-stripped" "$out/seeds/musl"
	gcc -Os -fexceptions -o "$out/seeds/glibc" "$source"
	gcc -nostdlib -static -Wl,-n,--no-warn-rwx-segments -o "$out/seeds/go" tests/programs/rewriter/go_table.S
}

fuzz() {
	local folder=$out/$1 longest seed libraries options=()
	longest=$(setting "$1" 'Longest input')
	read -ra libraries < <(pkg-config --libs yaml-0.1 libpcre2-8 libcap libelf)
	mkdir -p "$folder/corpus"
	clang "${sanitize[@]}" -fsanitize=fuzzer -D_GNU_SOURCE -I. -I"$out/library" -I"$out/library/policy/tables" \
		-o "$folder/fuzzer" "tests/fuzz/$1.c" "$out/library/sandboxd/libhosted.a" "${libraries[@]}" -lZydis || return
	for seed in $(setting "$1" Seeds); do
		[[ ! -f $seed ]] || cp "$seed" "$folder/corpus/seed${seed//\//-}"
	done
	[[ ! -f tests/fuzz/$1.dict ]] || options+=("-dict=tests/fuzz/$1.dict")
	if ! "$folder/fuzzer" "${options[@]}" -max_total_time="$seconds" -max_len="${longest:-65536}" -timeout=20 \
		-artifact_prefix="$folder/" "$folder/corpus" >"$folder/log" 2>&1; then
		tail -n 60 "$folder/log" >&2
		return 1
	fi
	echo "$1: nothing found. $(tail -n 1 "$folder/log")"
}

seconds=600
targets=()
while (($#)); do
	if [[ $1 == --seconds ]]; then
		[[ ${2:-} =~ ^[1-9][0-9]*$ ]] || misused "--seconds takes a positive number"
		seconds=$2
		shift
	else
		[[ -f tests/fuzz/$1.c ]] || misused "there is no tests/fuzz/$1.c"
		targets+=("$1")
	fi
	shift
done
((${#targets[@]})) || mapfile -t targets < <(basename -s .c tests/fuzz/*.c)

build_library
build_seeds
failed=()
for target in "${targets[@]}"; do
	fuzz "$target" || failed+=("$target")
done
if ((${#failed[@]})); then
	echo "fuzz: failed: ${failed[*]}; see $out/TARGET/log" >&2
	exit 1
fi
