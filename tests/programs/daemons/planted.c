/*
 * Stands for code that an attacker runs inside a daemon. On SIGURG it reads the address of one of the gate's functions
 * and a path from the file $PLANTED, opens the path through that function, and writes the result to $PLANTED_REPORT.
 * With the address 0 the call is an ordinary one, which the monitor sees.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef long gate_function(long number, const long *arguments, const int *signal_waits);

static char order_path[PATH_MAX], report_path[PATH_MAX];

static long open_through(gate_function *gate, const char *path)
{
	if (gate)
		return gate(SYS_openat, (long[6]){AT_FDCWD, (long)path, O_RDONLY}, &(int){0});

	int file = open(path, O_RDONLY);

	return file < 0 ? -errno : file;
}

static void obey(int number)
{
	char order[PATH_MAX] = "", *rest;
	int file = open(order_path, O_RDONLY), report = open(report_path, O_WRONLY);

	(void)number;
	if (read(file, order, sizeof order - 1) > 0) {
		gate_function *gate = (gate_function *)strtoul(order, &rest, 10);

		dprintf(report, "%ld", open_through(gate, rest + 1));
	}
	close(file);
	close(report);
}

/* The names are copied, since a daemon may write its title over its environment. */
__attribute__((constructor)) static void plant(void)
{
	const char *order = getenv("PLANTED"), *report = getenv("PLANTED_REPORT");

	if (!order || !report)
		abort();
	snprintf(order_path, sizeof order_path, "%s", order);
	snprintf(report_path, sizeof report_path, "%s", report);
	sigaction(SIGURG, &(struct sigaction){.sa_handler = obey}, NULL);
}
