/* --stats: what the launched process has done, through all its threads and execs. */
#include "base/text.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/output/streams.h"
#include "sandboxd/runtime/threads/addon.h"

#include <linux/sched.h>
#include <string.h>

struct stats {
	uint64_t sites, patched;
	uint64_t fast, slow, trapped; /* a trapped call goes on to one of the lanes */
};

/* From before the last exec, and from threads that have ended. */
static struct stats kept;

static void add_thread(struct stats *stats, const struct thread *thread)
{
	__atomic_add_fetch(&stats->fast, thread->fast_calls, __ATOMIC_RELAXED);
	__atomic_add_fetch(&stats->slow, thread->slow_calls, __ATOMIC_RELAXED);
	__atomic_add_fetch(&stats->trapped, thread->trapped_calls, __ATOMIC_RELAXED);
}

static struct stats total(void)
{
	struct stats sum = kept;

	sum.sites += code_sites.found;
	sum.patched += code_sites.patched;
	for (const struct thread *thread = thread_list(); thread; thread = thread->next)
		add_thread(&sum, thread);
	thread_list_done();
	return sum;
}

static size_t hand_on(void *state)
{
	*(struct stats *)state = total();
	return sizeof(struct stats);
}

static void resume(const void *state, size_t size)
{
	memcpy(&kept, state, smaller(size, sizeof kept));
}

/* Only the launched process reports. */
static void forked(bool in_child, uint64_t flags)
{
	if (in_child && !(flags & (CLONE_THREAD | CLONE_FILES)))
		descriptors_close(DESCRIPTOR_STATS);
}

static void keep(struct thread *thread)
{
	add_thread(&kept, thread);
	thread->fast_calls = thread->slow_calls = thread->trapped_calls = 0;
}

static void print(const struct call *call)
{
	if ((call->id != CALL_exit_group && thread_self()->descriptors->users != 1) || descriptor(DESCRIPTOR_STATS) < 0)
		return;

	struct stats sum = total();
	char line[160];
	struct text text = TEXT_OVER(line);

	text_format(&text, "detox: stats: sites=%lu patched=%lu fast=%lu slow=%lu trapped=%lu\n", sum.sites,
	            sum.patched, sum.fast, sum.slow, sum.trapped);
	output_stats(&text);
}

const struct addon stats_addon = {.resume = resume, .forked = forked, .exec = hand_on, .exit = print, .release = keep};
