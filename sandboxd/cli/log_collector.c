#include "sandboxd/cli/log_collector.h"

#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#define RECORD_LIMIT (1 << 20) /* more than the runtime can write */

static void *collect(void *argument)
{
	struct collector *self = argument;

	for (ssize_t length; (length = recv(self->ours, self->record, RECORD_LIMIT, 0));) {
		if (length < 0 ? errno != EINTR : fwrite(self->record, length, 1, self->memory) != 1) {
			self->error = errno;
			break;
		}
	}
	/* The program must not wait for a reader that has given up. */
	shutdown(self->ours, SHUT_RD);
	return NULL;
}

void start_collecting(struct collector *self)
{
	int pair[2], size = RECORD_LIMIT;
	pthread_attr_t attributes;
	sigset_t all;

	self->memory = open_memstream(&self->text, &self->length);
	self->record = malloc(RECORD_LIMIT);
	if (!self->memory || !self->record || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0 ||
	    setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &size, sizeof size) < 0 ||
	    fcntl(pair[1], F_SETFL, O_NONBLOCK) < 0)
		launch_fail("cannot make the log");
	self->ours = pair[0];
	self->theirs = pair[1];

	/* The thread blocks every signal, so that process_tree_run() receives them. */
	sigfillset(&all);
	pthread_attr_init(&attributes);
	errno = pthread_attr_setsigmask_np(&attributes, &all)
	                ?: pthread_create(&self->thread, &attributes, collect, self);
	if (errno)
		launch_fail("cannot start to read the log");
	pthread_attr_destroy(&attributes);
}

/* Records that were sent before the shutdown are still read. */
FILE *finish_collecting(struct collector *self)
{
	shutdown(self->ours, SHUT_RD);
	pthread_join(self->thread, NULL);
	errno = self->error;

	FILE *log = self->error || fclose(self->memory) ? NULL : fmemopen(self->text, self->length, "r");

	if (!log)
		launch_fail("cannot keep the log");
	return log;
}
