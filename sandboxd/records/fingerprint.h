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
