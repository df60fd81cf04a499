#!/bin/sh
# private_root.sh DIRECTORY COMMAND...: runs a command in a copy-on-write view of the root file system, made on DIRECTORY
# in a mount namespace of its own. What the command changes is kept in memory, and ends with it.
set -eu

# shellcheck disable=SC2016 # the inner shell expands these
exec unshare --mount --propagation private sh -euc '
	mount -t tmpfs none "$1"
	cd "$1"
	shift
	mkdir upper work root
	mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work none root
	mount --rbind /dev root/dev
	mount --rbind /proc root/proc
	exec chroot root "$@"' sh "$@"
