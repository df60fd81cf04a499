#!/usr/bin/env bash
# Scan a listener of our own with nmap under a policy, and confine a build in one line
source scripts/common.sh
need nmap make
build >&2
PATH=$PWD/build/sandboxd/cli:$PATH
ulimit -c 0

# Holds a port that listens and one that does not, until its input closes with this script.
coproc PORTS {
	/usr/bin/python3 -c '
import socket, sys
listening, closed = socket.create_server(("127.0.0.1", 0)), socket.socket()
closed.bind(("127.0.0.1", 0))
print(listening.getsockname()[1], closed.getsockname()[1], sep=",", flush=True)
sys.stdin.read()'
}
read -r ports <&"${PORTS[0]}"

# In a subshell of its own, so that bash adds no notice of the signal to detox's message.
show() {
	printf '\n$ %s\n' "$*"
	("$@" 2>&3; exit) 3>&2 2>/dev/null
}

echo "The policy lets nmap scan this machine. Of these two ports of ours, the first listens."
show detox --policy examples/nmap.pol nmap -sT -n -Pn -p "$ports" 127.0.0.1

printf '\nIt does not let nmap read other files, as -iL would.\n'
targets=build/targets.txt
echo 127.0.0.1 >$targets
status=0
show detox --policy examples/nmap.pol nmap -sT -n -Pn -p "$ports" -iL $targets || status=$?
echo "exit status $status"
((status == 159))

printf '\nA build needs no policy file. This Makefile also looks for a key and a token, both made up.\n'
HOME=$(mktemp -d)
trap 'rm -r "$HOME"' EXIT
mkdir "$HOME/.ssh" "$HOME/project"
echo 'made-up key' >"$HOME/.ssh/key"
export TOKEN='made-up token'
cd "$HOME/project"
printf '#include <stdio.h>\nint main(void) { puts("built and run"); }\n' >hello.c
cat >Makefile <<'END'
all: hello
	./hello
	-cat ../.ssh/key
	echo "TOKEN is $${TOKEN:-not set}"
END
show detox --rw . make
