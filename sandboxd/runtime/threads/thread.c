#include "sandboxd/runtime/threads/thread.h"

#include "base/kernel.h"
#include "policy/core/eval/handlers.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"

#include <string.h>

/* The runtime's code takes about half of this at its deepest: a path call and its record, and a signal. */
#define RUNTIME_STACK (128UL << 10)
#define MOST_IDLE_SLOTS 16

static struct lock list_lock;
static struct thread *all, *unused;
static unsigned walks; /* of `all`, that are under way */

/* How much of a thread's slot is mapped. Handlers are promised 128 KiB of stack besides. */
static size_t mapped_size(void)
{
	if (image_handler_count(sandbox.policy))
		return THREAD_SIZE;
	return smaller(align_up(RUNTIME_STACK + 2UL * CPU_FRAME_ROOM, page_size), THREAD_SIZE);
}

static char *bottom_of(struct thread *thread)
{
	return (char *)(thread + 1) - mapped_size();
}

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
	char *memory = memory_map_stack(mapped_size());

	if (!memory)
		return NULL;

	struct thread *thread = (struct thread *)(memory + mapped_size()) - 1;

	thread->next = all;
	if (all)
		all->previous = thread;
	all = thread;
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

long thread_enter(struct thread *thread)
{
	stack_t stack = {.ss_sp = bottom_of(thread), .ss_size = mapped_size() - sizeof *thread - CPU_FRAME_ROOM};
	long error = cpu_set_thread(thread);

	return error ?: RAW(sigaltstack, &stack);
}

void thread_release(struct thread *thread)
{
	lock_take(&list_lock);
	thread->descriptors = NULL;
	thread->process = NULL;
	thread->is_free = true;
	thread->next_free = unused;
	unused = thread;
	lock_release(&list_lock);
}

/*
 * A free slot beyond the MOST_IDLE_SLOTS that are kept, taken off both lists; or NULL. The oldest slot always stays, as
 * the fast lane may keep the whole process's count of calls there.
 */
static struct thread *take_surplus(void)
{
	struct thread **link = &unused;

	for (unsigned idle = 0; *link; link = &(*link)->next_free)
		if ((*link)->next && !__atomic_load_n(&(*link)->running, __ATOMIC_ACQUIRE) && ++idle > MOST_IDLE_SLOTS)
			break;

	struct thread *thread = *link;

	if (!thread || __atomic_load_n(&walks, __ATOMIC_ACQUIRE))
		return NULL;
	*link = thread->next_free;
	*(thread->previous ? &thread->previous->next : &all) = thread->next;
	thread->next->previous = thread->previous;
	return thread;
}

/* A cache of less than a page is not worth a mapping of its own. */
static bool is_block(size_t size)
{
	return size < SMALLEST_PAGE;
}

void thread_trim(void)
{
	for (;;) {
		lock_take(&list_lock);

		struct thread *thread = take_surplus();

		lock_release(&list_lock);
		if (!thread)
			return;
		for (size_t i = 0; i < COUNT(thread->caches); i++)
			(is_block(thread->cache_sizes[i]) ? memory_give : memory_unmap)(thread->caches[i],
			                                                                thread->cache_sizes[i]);
		memory_unmap(bottom_of(thread), mapped_size());
	}
}

/*
 * At the fork, another thread may have been half-way through releasing its descriptors or actions, so only its slot is
 * released.
 */
void thread_forget_others(void)
{
	walks = 0;
	for (struct thread *thread = all; thread; thread = thread->next) {
		if (thread == thread_self())
			continue;
		if (!thread->is_free)
			thread_release(thread);
		/* Tested first, since any write would make the kernel copy the page. */
		if (thread->running)
			thread->running = false;
	}
}

struct thread *thread_list(void)
{
	lock_take(&list_lock);

	struct thread *first = all;

	__atomic_add_fetch(&walks, 1, __ATOMIC_RELAXED);
	lock_release(&list_lock);
	return first;
}

void thread_list_done(void)
{
	__atomic_sub_fetch(&walks, 1, __ATOMIC_RELEASE);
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
	struct thread *thread = thread_self();

	if (!thread->caches[which]) {
		thread->caches[which] = is_block(size) ? memory_take(size) : memory_map(size);
		thread->cache_sizes[which] = size;
	}
	return thread->caches[which];
}
