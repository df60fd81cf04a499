#include "sandboxd/runtime/thread.h"

#include "sandboxd/runtime/cpu.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/faults.h"
#include "sandboxd/runtime/hooks/hooks.h"
#include "sandboxd/runtime/lock.h"
#include "sandboxd/runtime/memory.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/stats.h"

#include <string.h>

static struct lock list_lock;
static struct thread *all, *unused;

static struct thread *reuse(void)
{
	for (struct thread **link = &unused; *link; link = &(*link)->next_free) {
		struct thread *thread = *link;

		if (__atomic_load_n(&thread->running, __ATOMIC_ACQUIRE))
			continue;
		*link = thread->next_free;
		memset(thread, 0, offsetof(struct thread, next));
		thread->is_free = false;
		return thread;
	}
	return NULL;
}

static struct thread *allocate(void)
{
	char *memory = cpu_map_thread();

	if (!memory)
		return NULL;

	struct thread *thread = (struct thread *)(memory + THREAD_SIZE) - 1;

	thread->next = all;
	__atomic_store_n(&all, thread, __ATOMIC_RELEASE);
	return thread;
}

struct thread *thread_create(void)
{
	lock_take(&list_lock);

	struct thread *thread = reuse();

	if (!thread)
		thread = allocate();
	if (thread) {
		thread->self = thread;
		thread->running = true;
		thread->fast_limit = CALL_NUMBER_LIMIT;
	}
	lock_release(&list_lock);
	return thread;
}

void thread_enter(struct thread *thread)
{
	size_t size = THREAD_SIZE - sizeof *thread;
	stack_t stack = {.ss_sp = (char *)thread - size, .ss_size = size - CPU_FRAME_ROOM};
	long error = cpu_set_thread(thread);

	if (!error)
		error = RAW(sigaltstack, &stack);
	if (error)
		sandbox_fail("cannot set up a thread", error);
}

void thread_release(struct thread *thread)
{
	hooks_forget(thread);
	descriptors_release(thread->descriptors);
	faults_release(thread->counters);
	actions_release(thread->signals.actions);
	memory_unmap(thread->scratch, thread->scratch_size);
	thread_abandon(thread);
}

void thread_abandon(struct thread *thread)
{
	stats_keep(thread);
	lock_take(&list_lock);
	thread->descriptors = NULL;
	thread->process = NULL;
	thread->is_free = true;
	thread->next_free = unused;
	unused = thread;
	lock_release(&list_lock);
}

struct thread *thread_list(void)
{
	return __atomic_load_n(&all, __ATOMIC_ACQUIRE);
}

void thread_list_lock(void)
{
	lock_take(&list_lock);
}

void thread_list_unlock(void)
{
	lock_release(&list_lock);
}

void *thread_cache(enum thread_cache which, size_t size)
{
	void **cache = &thread_self()->caches[which];

	if (!*cache)
		*cache = memory_map(size);
	return *cache;
}
