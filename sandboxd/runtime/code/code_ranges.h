/*
 * An ordered map from address ranges to the objects that own them. A range is a piece of an object's code, or an island
 * of its trampolines. Hold objects_lock() unless a function says otherwise.
 */
#pragma once

#include "base/common.h"

struct loaded;

struct code_range {
	uintptr_t start, end;
	struct loaded *owner;
	bool is_island;
};

/* The first range that ends above the address, or NULL. The pointer is valid until that range is deleted. */
struct code_range *code_ranges_from(uintptr_t address);
/* The range that holds the address, or NULL. */
const struct code_range *code_ranges_at(uintptr_t address);

/*
 * These two take no lock, so that a thread that is stopped or killed during an everyday call cannot leave the others
 * blocked. Both return false if another thread changed the map meanwhile. code_ranges_peek() copies what
 * code_ranges_from() would return, or zeros. code_ranges_surely_miss() is true if no range overlaps the given one.
 */
bool code_ranges_peek(uintptr_t address, struct code_range *found);
bool code_ranges_surely_miss(uintptr_t start, size_t size);

/* The new range must overlap no other. False if memory is short. */
MUST_CHECK bool code_ranges_add(struct code_range range);
void code_ranges_delete(struct code_range *range);
