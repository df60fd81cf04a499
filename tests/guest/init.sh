#!/busybox sh
# shellcheck shell=dash disable=SC2154 # /settings gives checkout, exchange and init
# The guest's first process: lays a tmpfs over the read-only root, mounts the shared folders and starts the job.
set -e
/busybox mkdir /bin /lower /upper /new
/busybox --install -s /bin
# shellcheck disable=SC1091
. /settings

share() {
	mkdir -p "$2"
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

for module in /modules/*; do
	insmod "$module"
done
share root /lower ro,cache=loose
mount -t tmpfs -o mode=755 tmpfs /upper
mkdir /upper/files /upper/work
mount -t overlay -o lowerdir=/lower,upperdir=/upper/files,workdir=/upper/work overlay /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/pts /new/dev/shm
mount -t devpts -o gid=5,mode=620,ptmxmode=666 devpts /new/dev/pts
mount -t tmpfs tmpfs /new/dev/shm
mount -t tmpfs tmpfs /new/tmp
mount -t tmpfs -o mode=755 tmpfs /new/run
ln -s /proc/self/fd /new/dev/fd
ln -s /proc/self/fd/0 /new/dev/stdin
ln -s /proc/self/fd/1 /new/dev/stdout
ln -s /proc/self/fd/2 /new/dev/stderr
share checkout "/new$checkout" ro,cache=loose
share exchange "/new$exchange" rw
ip link set lo up
hostname guest
stty -onlcr
# A root that was only unpacked lacks these.
[ -e /new/etc/ld.so.cache ] || chroot /new /sbin/ldconfig -X
[ -e /new/etc/resolv.conf ] || [ -L /new/etc/resolv.conf ] || : >/new/etc/resolv.conf

mkdir /new/run/guest
cp /busybox /job /new/run/guest
if [ "$init" = systemd ]; then
	# A tmpfs hides each folder through which the root's own services, mounts and cleaning would start.
	for folder in /new/etc/systemd/system /new/usr/lib/tmpfiles.d /new/usr/lib/systemd/system-generators; do
		mount -t tmpfs -o mode=755 tmpfs "$folder"
	done
	rm -f /new/.dockerenv /new/etc/fstab /new/etc/machine-id
	echo 0123456789abcdef0123456789abcdef >/new/etc/machine-id
	cp /tests.service /new/etc/systemd/system
	# Services are given the default dependency on these, but need none of the units behind them.
	for target in sysinit basic; do
		printf '[Unit]\nDefaultDependencies=no\n' >"/new/etc/systemd/system/$target.target"
		mkdir -p "/new/usr/lib/systemd/system/$target.target.wants"
		mount -t tmpfs tmpfs "/new/usr/lib/systemd/system/$target.target.wants"
	done
	exec switch_root /new /usr/lib/systemd/systemd --unit=tests.service --show-status=no
fi
# The shell stays, to reap orphans.
exec switch_root /new /run/guest/busybox sh -c '/run/guest/busybox setsid /bin/sh /run/guest/job; exit'
