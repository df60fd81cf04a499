/*
 * The threads that take requests. A worker that takes one first sees to it that another is waiting, so a call that
 * blocks holds up no other.
 */
#include "sandboxd/supervisor/budget.h"
#include "sandboxd/supervisor/caller.h"
#include "sandboxd/supervisor/state.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define IDLE_LIMIT 4

static atomic_uint living, idle;

bool thread_start(void *(*body)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);

	int error = pthread_create(&thread, &attributes, body, argument);

	pthread_attr_destroy(&attributes);
	return !error;
}

/* False once the sandbox has closed the channel, and no request is left in it. */
static bool take_request(struct caller *caller)
{
	int error = packet_receive(&caller->request, caller->request_memory, sizeof caller->request_memory,
	                           supervisor.given.channel, 0, &caller->sender);

	if (error && error != -EMFILE && !caller->request.descriptor_count)
		return error != -EPIPE && error != -ECONNRESET;

	struct surplus surplus;
	bool is_admitted = budget_admit(&surplus, caller->sender.pid, caller->request.descriptor_count);

	/* Even a request that is turned away can block, when its descriptors are closed. */
	if (--idle == 0)
		(void)!workers_start();
	serve(caller, is_admitted ? error : -EMFILE);
	if (is_admitted)
		budget_release(&surplus);
	idle++;
	return true;
}

/* The last idle worker never leaves, so the channel is always read. */
static bool leave_if_needless(void)
{
	unsigned count = idle;

	return count > IDLE_LIMIT && atomic_compare_exchange_strong(&idle, &count, count - 1);
}

static void *work(void *caller)
{
	((struct caller *)caller)->worker = gettid();
	while (!leave_if_needless() && take_request(caller))
		continue;
	munmap(caller, sizeof(struct caller));
	if (--living == 0)
		_exit(0);
	return NULL;
}

bool workers_start(void)
{
	void *caller = living < budget_workers() ? mmap(NULL, sizeof(struct caller), PROT_READ | PROT_WRITE,
	                                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
	                                         : MAP_FAILED;

	if (caller == MAP_FAILED)
		return false;
	living++;
	idle++;
	if (thread_start(work, caller))
		return true;
	idle--;
	living--;
	munmap(caller, sizeof(struct caller));
	return false;
}
