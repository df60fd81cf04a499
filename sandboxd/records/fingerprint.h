/* A hash by which repeated records and hints are recognised: FNV-1a. */
#pragma once

#include "base/common.h"

#define FINGERPRINT_START 0xcbf29ce484222325

static inline uint64_t fingerprint_mix(uint64_t hash, uint64_t value)
{
	return (hash ^ value) * 0x100000001b3;
}

static inline uint64_t fingerprint_bytes(uint64_t hash, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = fingerprint_mix(hash, (uint8_t)bytes[i]);
	return hash;
}

#define FINGERPRINT_SLOTS 8192
#define FINGERPRINT_PROBES 4

struct fingerprints {
	uint64_t slots[FINGERPRINT_SLOTS]; /* atomic */
};

/* Notes a hash, which is not 0. A full table forgets entries, which may repeat a record but never loses one. */
static inline bool fingerprint_was_seen(struct fingerprints *seen, uint64_t hash)
{
	uint64_t *slot = NULL;

	for (unsigned i = 0; i < FINGERPRINT_PROBES; i++) {
		slot = &seen->slots[((hash >> 32) + i) % FINGERPRINT_SLOTS];
		if (__atomic_load_n(slot, __ATOMIC_RELAXED) == hash)
			return true;
		if (!__atomic_load_n(slot, __ATOMIC_RELAXED))
			break;
	}
	return __atomic_exchange_n(slot, hash, __ATOMIC_RELAXED) == hash;
}
