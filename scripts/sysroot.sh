#!/usr/bin/env bash
# Unpack Debian packages of any SUITE and ARCHITECTURE under build/, and print the folder
source scripts/common.sh

if (($# < 3)); then
	echo "usage: ./dev sysroot SUITE ARCHITECTURE PACKAGE...   (dependencies are not followed)" >&2
	exit 2
fi
suite=$1 architecture=$2
shift 2
state=$PWD/build/sysroots/$suite-$architecture
root=$state/root-$(printf '%s\n' "$@" | sort | cksum | cut -d ' ' -f 1)

# apt with a state of its own, so that the machine's lists and packages stay as they are.
private_apt() {
	apt-get -qq -o Dir::State="$state/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$state/apt" \
		-o Dir::Cache::pkgcache="" -o Dir::Cache::srcpkgcache="" -o Dir::Etc::SourceList="$state/sources.list" \
		-o Dir::Etc::SourceParts=- -o Dir::Etc::PreferencesParts=/dev/null -o Acquire::Languages=none \
		-o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
		-o APT::Sandbox::User="$(id -un)" "$@" >&2
}

mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 'Identifier: Packages' |
		awk -v suite="$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" '$2 == suite && $1 ~ /debian\/$/ { print $1 }' |
		sed -n 1p
}

unpack() {
	local uri package
	uri=$(mirror)
	[[ $uri ]] || { echo "sysroot: apt's sources name no Debian mirror" >&2 && exit 1; }
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $suite main" >"$state/sources.list"
	private_apt update
	rm -rf "$state/download"
	mkdir "$state/download"
	cd "$state/download"
	private_apt download "$@"
	for package in *.deb; do
		dpkg-deb -x "$package" root
	done
	mv root "$root"
}

mkdir -p "$state/apt/lists/partial"
exec 9>"$state/lock"
flock 9
[[ -d $root ]] || unpack "$@"
echo "$root"
