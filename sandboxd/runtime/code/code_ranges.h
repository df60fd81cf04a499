/* An ordered map from address ranges to the objects that own them. Needs objects_lock(). */
#pragma once

#include "base/common.h"

struct loaded;

struct code_range {
	uintptr_t start, end;
	struct loaded *owner;
	bool is_island;
};

/* The first range that ends above the address, or NULL. The pointer holds until it is deleted. */
struct code_range *code_ranges_from(uintptr_t address);

/*
 * These need no lock, so that a thread which is stopped or killed in an everyday call holds none. Each is false if in
 * doubt. The first copies what code_ranges_from() would give, or zeros.
 */
bool code_ranges_peek(uintptr_t address, struct code_range *found);
bool code_ranges_surely_miss(uintptr_t start, size_t size);

/* It overlaps no other. False if memory is short. */
MUST_CHECK bool code_ranges_add(struct code_range range);
void code_ranges_delete(struct code_range *range);
