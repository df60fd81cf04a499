#!/usr/bin/env bash
# Build the Debian package detox-sandbox in build/package/, and print its path
source scripts/common.sh
need build-essential debhelper meson pkg-config python3 lowdown libyaml-dev libpcre2-dev libcap-dev libelf-dev \
	libjson-c-dev

out=$PWD/build/package
version=$(sed -n "s/^project(.* version: '\([0-9.]*\)'.*/\1/p" meson.build)

# dpkg-buildpackage writes in its tree and beside it, so it is given a copy.
rm -rf "$out"
mkdir -p "$out/source"
git ls-files -z -co --exclude-standard | tar --null --ignore-failed-read -cT - | tar -xC "$out/source"
cp -r packaging/debian "$out/source"
{
	cat LICENSE
	for library in libyaml-dev libpcre2-dev libcap-dev libelf-dev libjson-c-dev zlib1g-dev; do
		printf '\n\n---- %s, whose library may be linked into detox ----\n\n' $library
		cat /usr/share/doc/$library/copyright
	done
} >"$out/source/debian/copyright"
cat >"$out/source/debian/changelog" <<END
detox-sandbox ($version) unstable; urgency=medium

  * Built from commit $(git describe --always --dirty).

 -- $(sed -n 's/^Maintainer: //p' packaging/debian/control)  $(git log -1 --format=%cD)
END

if ! (cd "$out/source" && dpkg-buildpackage --build=binary --no-sign) >"$out/log" 2>&1; then
	tail -n 40 "$out/log" >&2
	exit 1
fi
echo "$out"/detox-sandbox_*.deb
