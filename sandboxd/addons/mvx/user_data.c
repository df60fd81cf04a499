#include "sandboxd/addons/mvx/user_data.h"

#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>

#define BUCKETS 16384
#define EPOLL_TOKEN (0xde7UL << 52)
#define TIMER_TOKEN (0xde8UL << 52)
#define TOKEN_BITS ((1UL << 26) - 1)

/* Never freed, and so needs no lock. There is one for each pair of numbers that has been used. */
struct word {
	uint64_t token, value;
	struct word *next;
};

static FROZEN struct word **buckets;

void user_data_start(void)
{
	if (!(buckets = memory_map(BUCKETS * sizeof(void *))))
		sandbox_fail("cannot share epoll between the versions", -ENOMEM);
}

static uint64_t *find(uint64_t token)
{
	struct word *word = __atomic_load_n(&buckets[token % BUCKETS], __ATOMIC_ACQUIRE);

	while (word && word->token != token)
		word = word->next;
	return word ? &word->value : NULL;
}

static uint64_t *find_or_add(uint64_t token)
{
	uint64_t *found = find(token);
	struct word *word = found ? NULL : memory_take(sizeof *word), **bucket = &buckets[token % BUCKETS];

	if (found)
		return found;
	if (!word)
		sandbox_fail("cannot share epoll between the versions", -ENOMEM);
	word->token = token;
	while (!__atomic_compare_exchange_n(bucket, &word->next, word, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
		;
	return &word->value;
}

void user_data_before(struct call *call, struct registration *registration)
{
	uint64_t *arguments = call->arguments;

	registration->word = NULL;
	if (call->id != CALL_epoll_ctl || (int)arguments[1] == EPOLL_CTL_DEL ||
	    program_read(&registration->event, arguments[3], sizeof registration->event) < 0)
		return;

	uint64_t token = EPOLL_TOKEN | (arguments[0] & TOKEN_BITS) << 26 | (arguments[2] & TOKEN_BITS);

	registration->word = find_or_add(token);
	registration->before = *registration->word;
	*registration->word = registration->event.data.u64;
	registration->event.data.u64 = token;
	arguments[3] = (uintptr_t)&registration->event;
}

/* A word that is no token was registered outside the sandbox. */
static void restore_events(uintptr_t address, long count)
{
	struct epoll_event events[32];

	for (long part; count > 0; count -= part, address += sizeof events) {
		part = (long)smaller(count, COUNT(events));
		if (program_read(events, address, part * sizeof *events) < 0)
			return;
		for (long i = 0; i < part; i++) {
			const uint64_t *word = find(events[i].data.u64);

			events[i].data.u64 = word ? *word : events[i].data.u64;
		}
		(void)!program_write(address, events, part * sizeof *events);
	}
}

void user_data_in_signal(siginfo_t *info)
{
	const uint64_t *word = info->si_code == SI_TIMER ? find(TIMER_TOKEN | (uint32_t)info->si_timerid) : NULL;

	if (word)
		info->si_value.sival_ptr = (void *)*word;
}

void user_data_after(enum call_id call, const uint64_t *arguments, const struct registration *registration, long result)
{
	siginfo_t info;
	uint32_t timer;

	if (result < 0) {
		if (registration->word)
			*registration->word = registration->before;
	} else if (call_spelling(call)->operation == OP_epoll_wait) {
		restore_events(arguments[1], result);
	} else if (call == CALL_timer_create && program_read(&timer, arguments[2], sizeof timer) == 0) {
		uint64_t *word = find_or_add(TIMER_TOKEN | timer);

		if (program_read(word, arguments[1], sizeof *word) < 0)
			*word = timer;
	} else if (call == CALL_rt_sigtimedwait && program_read(&info, arguments[1], sizeof info) == 0) {
		user_data_in_signal(&info);
		(void)!program_write(arguments[1], &info, sizeof info);
	}
}
