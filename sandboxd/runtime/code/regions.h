/* An ordered map from address ranges to the objects that own them. Needs objects_lock(). */
#pragma once

#include "base/common.h"

struct loaded;

struct region {
	uintptr_t start, end;
	struct loaded *owner;
	bool is_island;
};

/* The first region that ends above the address, or NULL. Adding or deleting one makes the pointer stale. */
struct region *regions_from(uintptr_t address);

/* Needs no lock, so that a thread which is stopped or killed in an everyday munmap holds none. False if in doubt. */
bool regions_surely_miss(uintptr_t start, size_t size);

/* It overlaps no other. False if memory is short. */
MUST_CHECK bool regions_add(struct region region);
void regions_delete(struct region *region);
