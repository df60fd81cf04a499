/*
 * A server of lines on the loopback port that its argument names. It has a second thread that sleeps, and it counts
 * the lines of each connection. Besides, it has bugs:
 *
 *   copy TEXT   copies TEXT to a buffer of 16 bytes
 *   where       replies with a pointer
 *   fault, abort, handled   crash the builds with FRAGILE, each in its way
 *   spin        never ends in the builds with SLOW
 */
#include <arpa/inet.h>
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#ifndef FRAGILE
#define FRAGILE 0
#endif
#ifndef SLOW
#define SLOW 0
#endif

struct client {
	int fd, lines;
};

static void report_and_die(int number)
{
	(void)!write(1, "dying\n", 6);
	signal(number, SIG_DFL);
	raise(number);
}

static void misbehave(const char *line, int lines)
{
	if (FRAGILE && lines >= FRAGILE && strncmp(line, "handled", 7) == 0)
		signal(SIGSEGV, report_and_die);
	if (FRAGILE && lines >= FRAGILE && (strncmp(line, "fault", 5) == 0 || strncmp(line, "handled", 7) == 0))
		*(volatile int *)8 = 1;
	assert(!FRAGILE || strncmp(line, "abort", 5) != 0);
	for (volatile int spins = SLOW && strncmp(line, "spin", 4) == 0; spins;)
		;
}

__attribute__((noinline)) static void copy(const char *text)
{
	volatile char *buffer = malloc(16);

	for (size_t i = 0; text[i]; i++)
		buffer[i] = text[i];
	free((void *)buffer);
}

static void serve(struct client *client)
{
	char line[128];
	ssize_t length = read(client->fd, line, sizeof line - 1);

	if (length <= 0) {
		close(client->fd);
		free(client);
		return;
	}
	line[length] = '\0';
	misbehave(line, ++client->lines);
	if (strncmp(line, "copy ", 5) == 0)
		copy(line + 5);
	if (strncmp(line, "where", 5) == 0)
		length = snprintf(line, sizeof line, "%p\n", (void *)client);
	else
		length = snprintf(line, sizeof line, "%d %d\n", client->lines, getpid());
	(void)!write(client->fd, line, (size_t)length);
}

static void *idle(void *pipe_end)
{
	char byte;

	while (read(*(int *)pipe_end, &byte, 1) > 0)
		;
	return NULL;
}

static void stop(int number)
{
	(void)number;
	_exit(0);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = {
	        AF_INET, htons(argc > 1 ? (uint16_t)atoi(argv[1]) : 0), {htonl(INADDR_LOOPBACK)}, {0}};
	int listener = socket(AF_INET, SOCK_STREAM, 0), set = epoll_create1(0), ends[2];
	struct epoll_event event = {EPOLLIN, {NULL}};
	pthread_t thread;

	signal(SIGTERM, stop);
	if (pipe(ends) || pthread_create(&thread, NULL, idle, ends) ||
	    bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 512) ||
	    epoll_ctl(set, EPOLL_CTL_ADD, listener, &event))
		return 1;
	for (;;) {
		if (epoll_wait(set, &event, 1, -1) != 1)
			continue;
		if (event.data.ptr) {
			serve(event.data.ptr);
			continue;
		}

		struct client *client = event.data.ptr = calloc(1, sizeof *client);

		client->fd = accept(listener, NULL, NULL);
		epoll_ctl(set, EPOLL_CTL_ADD, client->fd, &event);
	}
}
