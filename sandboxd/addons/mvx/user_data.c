#include "sandboxd/addons/mvx/user_data.h"

#include "sandboxd/addons/mvx/member.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <sys/epoll.h>

#define BUCKET_BITS 14

/* Never freed, and so needs no lock. There is one for each of the leader's words that has differed from this version's.
 */
struct pair {
	uint64_t leaders, own;
	struct pair *next;
};

static struct pair **buckets; /* NULL until there is a pair */

static struct pair **bucket_of(uint64_t word)
{
	return &buckets[word * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static struct pair *find(uint64_t leaders)
{
	struct pair *pair = buckets ? __atomic_load_n(bucket_of(leaders), __ATOMIC_ACQUIRE) : NULL;

	while (pair && pair->leaders != leaders)
		pair = pair->next;
	return pair;
}

static uint64_t translated(uint64_t word)
{
	const struct pair *pair = find(word);

	return pair ? pair->own : word;
}

bool user_data_of(const struct call *call, uint64_t *word)
{
	if (call->id == CALL_epoll_ctl && (int)call->arguments[1] != EPOLL_CTL_DEL)
		return program_read(word, call->arguments[3] + offsetof(struct epoll_event, data), sizeof *word) == 0;
	return call->id == CALL_timer_create && program_read(word, call->arguments[1], sizeof *word) == 0;
}

/* A follower's threads come here one at a time, each in its turn. */
void user_data_learn(uint64_t leaders, uint64_t own)
{
	struct pair *pair = find(leaders);

	if (pair)
		pair->own = own;
	if (pair || leaders == own)
		return;
	buckets = buckets ?: memory_map(sizeof(void *) << BUCKET_BITS);
	if (!buckets || !(pair = memory_take(sizeof *pair)))
		follower_drop("is out of memory", "");
	*pair = (struct pair){leaders, own, *bucket_of(leaders)};
	__atomic_store_n(bucket_of(leaders), pair, __ATOMIC_RELEASE);
}

static void translate_events(uintptr_t address, long count)
{
	struct epoll_event events[32];

	for (long part; count > 0; count -= part, address += sizeof events) {
		part = (long)smaller(count, COUNT(events));
		if (program_read(events, address, part * sizeof *events) < 0)
			return;
		for (long i = 0; i < part; i++)
			events[i].data.u64 = translated(events[i].data.u64);
		(void)!program_write(address, events, part * sizeof *events);
	}
}

void user_data_in_signal(siginfo_t *info)
{
	if (info->si_code == SI_TIMER)
		info->si_value.sival_ptr = (void *)translated((uintptr_t)info->si_value.sival_ptr);
}

void user_data_translate(const struct call *call, long result)
{
	siginfo_t info;
	uint64_t word;

	if (!buckets || result < 0)
		return;
	if (call_spelling(call->id)->operation == OP_epoll_wait) {
		translate_events(call->arguments[1], result);
	} else if (call->id == CALL_rt_sigtimedwait && program_read(&info, call->arguments[1], sizeof info) == 0) {
		user_data_in_signal(&info);
		(void)!program_write(call->arguments[1], &info, sizeof info);
	} else if (is_leading && user_data_of(call, &word)) {
		user_data_learn(word, word);
	}
}
