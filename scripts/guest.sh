#!/usr/bin/env bash
# Run tests in a QEMU guest: ./dev guest x86_64|aarch64|riscv64 [OPTION...] [PYTEST ARGUMENT...]; --help lists the options
source scripts/common.sh
mapfile -t packages < <(sed 's/#.*//' tests/packages/{harness,guest}.txt | xargs -n 1)
need "${packages[@]}"
for word; do
	case $word in
	x86_64) [[ " $* " == *" --no-build "* ]] || build ;;
	aarch64 | riscv64) need meson ninja-build pkg-config "gcc-$word-linux-gnu" "g++-$word-linux-gnu" ;;
	esac
done
PYTHONPATH=tests exec /usr/bin/python3 -m guest.main "$@"
