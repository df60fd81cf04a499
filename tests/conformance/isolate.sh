#!/bin/sh
# Runs a command without privileges, in namespaces of its own: loopback is its only network, and whatever it leaves
# running ends with it.
set -eu

if [ "$(id -u)" = 0 ]; then
	drop="setpriv --reuid 65534 --regid 65534 --clear-groups"
fi

# The shell stays as PID 1, which reaps orphans and which signals treat specially.
# shellcheck disable=SC2016 # the inner shell expands these
exec ${drop:-} unshare --map-root-user --net --uts --ipc --pid --kill-child --mount-proc sh -c '
	ip link set lo up || exit
	unshare --map-user 65534 --map-group 65534 "$@"
	exit $?' sh "$@"
