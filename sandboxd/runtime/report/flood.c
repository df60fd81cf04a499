#include "sandboxd/runtime/report/flood.h"

#include "base/raw.h"
#include "sandboxd/records/allowance.h"
#include "sandboxd/records/fingerprint.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/memory/sandbox.h"

/*
 * All are accessed atomically. A count has its process's PID in the upper half, since a forked child has a copy of the
 * counts and a vfork child shares them.
 */
static SPARSE struct fingerprints seen;
static uint64_t counts[8], paid_until;

/* Two records are alike if the same rule decided them, they suggest the same rule, and they reach the same files. */
static uint64_t fingerprint(struct record *record)
{
	const struct request *request = record->request;
	struct text rules = record->piece;
	uint64_t hash = fingerprint_mix(FINGERPRINT_START, (uint64_t)record->call->number);

	hash = fingerprint_mix(fingerprint_mix(hash, record->verdict.rule), record->verdict.reason);
	hash = fingerprint_mix(hash, objects_in_loader(record->call->site));
	hash = fingerprint_mix(fingerprint_mix(hash, record->fired), record->observed.catches_reload);
	hash = fingerprint_mix(hash, record->observed.capabilities);
	record_print_suggestion(&rules, record);
	for (unsigned i = 0; i < request->path_count; i++)
		if (request->paths[i].state != PATH_NAMED)
			text_format(&rules, "\n%u %s", request->paths[i].state, request->paths[i].resolved);
	return fingerprint_bytes(hash, rules.bytes, rules.length) | 1;
}

bool flood_admits(struct record *record)
{
	const struct settings *settings = sandbox.settings;

	/* An injected failure is always recorded, or it could not be reproduced. */
	if (record->ordinal)
		return true;
	if (settings->audit ? !fingerprint_was_seen(&seen, fingerprint(record)) : record->verdict.action == ACTION_DENY)
		return true;
	if (!settings->drops_repeats && allowance_take(&paid_until, 1))
		return true;
	flood_count(1);
	return false;
}

/* This process's count; or else one that is free, or an ancestor's. */
static uint64_t *count_of(uint64_t pid)
{
	uint64_t *other = &counts[pid % COUNT(counts)];

	for (size_t i = COUNT(counts); i-- > 0;) {
		uint64_t count = __atomic_load_n(&counts[i], __ATOMIC_RELAXED);
		if (count >> 32 == pid)
			return &counts[i];
		if (!count)
			other = &counts[i];
	}
	return other;
}

void flood_count(uint32_t dropped)
{
	uint64_t pid = (uint64_t)RAW(getpid), *count = count_of(pid);
	uint64_t old = __atomic_load_n(count, __ATOMIC_RELAXED), sum;

	do
		sum = smaller((old >> 32 == pid ? (uint32_t)old : 0) + (uint64_t)dropped, UINT32_MAX);
	while (!__atomic_compare_exchange_n(count, &old, pid << 32 | sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

bool flood_has_count(void)
{
	for (size_t i = 0; i < COUNT(counts); i++)
		if (__atomic_load_n(&counts[i], __ATOMIC_RELAXED))
			return true;
	return false;
}

uint32_t flood_take_count(void)
{
	if (!flood_has_count())
		return 0;

	uint64_t pid = (uint64_t)RAW(getpid), *count = count_of(pid);

	if (__atomic_load_n(count, __ATOMIC_RELAXED) >> 32 != pid)
		return 0;
	return (uint32_t)__atomic_exchange_n(count, 0, __ATOMIC_RELAXED);
}
