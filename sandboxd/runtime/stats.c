#include "sandboxd/runtime/stats.h"

#include "base/text.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/report/output.h"
#include "sandboxd/runtime/thread.h"

static struct stats kept;

void stats_start(const struct stats *before_exec)
{
	kept = *before_exec;
}

void stats_add_sites(size_t found, size_t patched)
{
	__atomic_add_fetch(&kept.sites, found, __ATOMIC_RELAXED);
	__atomic_add_fetch(&kept.patched, patched, __ATOMIC_RELAXED);
}

static void add_thread(struct stats *stats, const struct thread *thread)
{
	__atomic_add_fetch(&stats->fast, thread->fast_calls, __ATOMIC_RELAXED);
	__atomic_add_fetch(&stats->slow, thread->slow_calls, __ATOMIC_RELAXED);
	__atomic_add_fetch(&stats->trapped, thread->trapped_calls, __ATOMIC_RELAXED);
}

void stats_keep(struct thread *thread)
{
	add_thread(&kept, thread);
	thread->fast_calls = thread->slow_calls = thread->trapped_calls = 0;
}

struct stats stats_total(void)
{
	struct stats total = kept;

	for (const struct thread *thread = thread_list(); thread; thread = thread->next)
		add_thread(&total, thread);
	thread_list_done();
	return total;
}

void stats_print(void)
{
	if (descriptor(DESCRIPTOR_STATS) < 0)
		return;

	struct stats total = stats_total();
	char line[160];
	struct text text = TEXT_OVER(line);

	text_format(&text, "detox: stats: sites=%lu patched=%lu fast=%lu slow=%lu trapped=%lu\n", total.sites,
	            total.patched, total.fast, total.slow, total.trapped);
	output_stats(&text);
}
