# shellcheck shell=bash
# Shared by the verbs of ./dev, which run from the top of the checkout.
set -euo pipefail

is_provided() {
	[[ $(dpkg-query -W -f '${db:Status-Status} ${Provides},\n' | grep '^installed ') == *" $1,"* ]]
}

# Installs those of the named Debian packages that are missing. One that another provides is not, since the two may
# conflict, as npm does with a nodejs that includes it.
need() {
	local missing=() as_root=() package
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			is_provided "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || as_root=(sudo)
	echo "installing ${missing[*]}" >&2
	"${as_root[@]}" apt-get update -qq --error-on=any >&2
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

# Builds the named ninja targets, or everything, in build/.
build() {
	need gcc libc6-dev meson ninja-build pkg-config python3 libyaml-dev libpcre2-dev libcap-dev libelf-dev \
		libjson-c-dev libcmocka-dev libzydis-dev
	if [[ ! -f build/build.ninja ]]; then
		meson setup build -Dtests=true -Dwerror=true >/dev/null || cat build/meson-logs/meson-log.txt
	fi
	ninja -C build --quiet "$@"
}
