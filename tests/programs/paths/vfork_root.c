/* vfork_root TOP: a vfork child makes TOP its root. Both it and its parent then look up TOP/secret/file. */
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int child_error;

static int child(void *top)
{
	child_error = chroot(top) || access("/secret/file", F_OK) ? errno : 0;
	return 0;
}

int main(int argc, char **argv)
{
	static _Alignas(16) char stack[65536];
	char path[PATH_MAX];

	if (argc != 2 || clone(child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, argv[1]) < 0)
		return 2;
	wait(NULL);
	snprintf(path, sizeof path, "%s/secret/file", argv[1]);
	printf("child %s, parent %s\n", strerrorname_np(child_error), strerrorname_np(access(path, F_OK) ? errno : 0));
	return 0;
}
