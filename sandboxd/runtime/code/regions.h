/* An ordered map from address ranges to the objects that own them. Needs objects_lock(). */
#pragma once

#include "base/common.h"

struct loaded;

struct region {
	uintptr_t start, end;
	struct loaded *owner;
	bool is_island;
};

/* The first region that ends above the address, or NULL. The pointer holds until it is deleted. */
struct region *regions_from(uintptr_t address);

/*
 * These need no lock, so that a thread which is stopped or killed in an everyday call holds none. Each is false if in
 * doubt. The first copies what regions_from() would give, or zeros.
 */
bool regions_peek(uintptr_t address, struct region *found);
bool regions_surely_miss(uintptr_t start, size_t size);

/* It overlaps no other. False if memory is short. */
MUST_CHECK bool regions_add(struct region region);
void regions_delete(struct region *region);
