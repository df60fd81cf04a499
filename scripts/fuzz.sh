#!/usr/bin/env bash
# Fuzz the parsers with sanitizers: ./dev fuzz [TARGET...] [--seconds N | --runs N] [--jobs N]
#
# Each tests/fuzz/TARGET.c runs for 600 s unless told otherwise, and as many run at once as there are cores. The corpus
# and any failing input are kept in build/fuzz/TARGET/. With --runs, a target starts from its seeds alone, with a fixed
# random seed, and stops after that many inputs.
#
# A target's source may have comment lines " * Seeds: GLOB..." and " * Longest input: BYTES", and a TARGET.dict beside it.
source scripts/sanitized_build.sh

out=build/fuzz

misused() {
	echo "fuzz: $1" >&2
	echo "usage: ./dev fuzz [TARGET...] [--seconds N | --runs N] [--jobs N]" >&2
	exit 2
}

setting() {
	sed -n "s/^ \* $2: //p" "tests/fuzz/$1.c"
}

# Small programs of the kinds that no system directory offers.
build_seeds() {
	local source=tests/programs/rewriter/threads.c
	need musl-tools
	mkdir -p "$out/seeds"
	musl-gcc -Os -static -o "$out/seeds/musl" "$source"
	strip -o "$out/seeds/musl-stripped" "$out/seeds/musl"
	gcc -Os -fexceptions -o "$out/seeds/glibc" "$source"
	gcc -nostdlib -static -Wl,-n,--no-warn-rwx-segments -o "$out/seeds/go" tests/programs/rewriter/go_table.S
}

fuzz() {
	local folder=$out/$1 corpus=$out/$1/corpus options=("-max_total_time=$seconds") longest seed spent
	local TIMEFORMAT='%0U %0S'
	if [[ $runs ]]; then
		corpus=$folder/seeded-corpus
		options=("-runs=$runs" -seed=1 -reload=0)
		rm -rf "$corpus"
	fi
	mkdir -p "$corpus"
	for seed in $(setting "$1" Seeds); do
		[[ -f $seed ]] || { echo "fuzz: tests/fuzz/$1.c: no seed matches $seed" >&2 && return 1; }
		cp "$seed" "$corpus/seed${seed//\//-}"
	done
	[[ ! -f tests/fuzz/$1.dict ]] || options+=("-dict=tests/fuzz/$1.dict")
	longest=$(setting "$1" 'Longest input')
	options+=("-max_len=${longest:-65536}" -timeout=20 -print_final_stats=1 "-artifact_prefix=$folder/")
	if ! spent=$({ time "$sanitized/tests/fuzz/$1" "${options[@]}" "$corpus" &>"$folder/log"; } 2>&1); then
		tail -n 60 "$folder/log" >&2
		return 1
	fi
	echo "$1: nothing found in $(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log") runs and" \
		"$((${spent/ /+})) CPU seconds"
}

seconds=600 runs='' jobs=$(nproc)
targets=()
while (($#)); do
	if [[ $1 =~ ^--(seconds|runs|jobs)$ ]]; then
		[[ ${2:-} =~ ^[1-9][0-9]*$ ]] || misused "$1 takes a positive number"
		declare "${1#--}=$2"
		shift
	else
		[[ -f tests/fuzz/$1.c ]] || misused "there is no tests/fuzz/$1.c"
		targets+=("$1")
	fi
	shift
done
((${#targets[@]})) || mapfile -t targets < <(basename -s .c tests/fuzz/*.c)

build_sanitized "${targets[@]/#/tests/fuzz/}"
build_seeds
# A file tells that a target has passed, since bash forgets the status of a job once it has started thousands of others.
for target in "${targets[@]}"; do
	while (($(jobs -pr | wc -l) >= jobs)); do sleep 0.2; done
	rm -f "$out/$target/passed"
	{ fuzz "$target" && touch "$out/$target/passed"; } &
done
wait
failed=()
for target in "${targets[@]}"; do
	[[ -e $out/$target/passed ]] || failed+=("$target")
done
if ((${#failed[@]})); then
	echo "fuzz: failed: ${failed[*]}; see $out/TARGET/log" >&2
	exit 1
fi
