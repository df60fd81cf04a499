/*
 * puppet SOCKET: makes the system calls that tests/full/puppet.py orders over that socket, as ordinary calls or through
 * one of the gate's functions. An order brings the memory that its arguments point to, and the answer takes it back.
 */
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define ORDINARY 0
#define FORK 1   /* a child serves the socket in the first argument */
#define THREAD 2 /* a thread does */

typedef long gate(long number, const long *arguments, const int *signal_waits);

struct order {
	long way; /* one of the above, or a gate's address; in the answer, the result */
	long times, number, arguments[6];
	char memory[200 << 10];
};

static void *serve(void *argument);

static long start(const struct order *order, int own_socket)
{
	void *socket = (void *)order->arguments[0];
	pthread_t thread;

	if (order->way == THREAD)
		return -pthread_create(&thread, NULL, serve, socket);

	pid_t child = fork();

	if (child == 0) {
		close(own_socket);
		serve(socket);
		_exit(0);
	}
	close((int)order->arguments[0]);
	return child < 0 ? -errno : child;
}

static long make(const struct order *order, int socket)
{
	const long *a = order->arguments;

	if (order->way == FORK || order->way == THREAD)
		return start(order, socket);
	if (order->way != ORDINARY)
		return ((gate *)order->way)(order->number, a, &(int){0});

	long result = syscall(order->number, a[0], a[1], a[2], a[3], a[4], a[5]);

	return result == -1 ? -errno : result;
}

static void *serve(void *argument)
{
	int socket = (int)(long)argument;
	struct order *order = malloc(sizeof *order);
	long size = sizeof order->way;

	/* The first answer says where the memory lies. */
	order->way = (long)order->memory;
	while (write(socket, order, (size_t)size) == size && (size = read(socket, order, sizeof *order)) > 0) {
		long result = 0;

		while (order->times--)
			result = make(order, socket);
		order->way = result;
	}
	free(order);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	serve((void *)atol(argv[1]));
	return 0;
}
