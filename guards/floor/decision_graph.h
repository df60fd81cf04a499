/*
 * Decisions on the words of struct seccomp_data, as a graph without cycles, and that graph as BPF.
 *
 * A decision is built after the two that follow it, and equal decisions are one, so they can be compared by number.
 */
#pragma once

#include "base/common.h"

#include <linux/filter.h>

typedef uint32_t decision;

/* The ends of the graph. */
enum {
	END_KILL,
	END_ALLOW,
	END_EPERM,
	END_EACCES,
	END_ENOSYS,
	END_EPROTONOSUPPORT,
	END_EOPNOTSUPP,
	END_COUNT,
};

/* Compares (the word at `offset` & mask) with k. */
struct comparison {
	uint16_t offset;
	uint16_t jump; /* BPF_JEQ, BPF_JGE or BPF_JSET */
	uint32_t mask, k;
};

struct node {
	struct comparison comparison;
	decision yes, no;
};

/* Starts as zeros. */
struct decisions {
	struct node *nodes;
	decision *slots; /* a hash table, twice as large */
	uint32_t count, capacity;
	bool out_of_memory; /* every decision made since then kills */
};

void decisions_free(struct decisions *decisions);

decision decide_by(struct decisions *decisions, struct comparison comparison, decision yes, decision no);
/* (the word & mask) == value, and (the word & mask) >= least. */
decision decide_bits(struct decisions *decisions, unsigned offset, uint32_t mask, uint32_t value, decision then,
                     decision otherwise);
decision decide_at_least(struct decisions *decisions, unsigned offset, uint32_t mask, uint32_t least, decision yes,
                         decision no);

/* The values of a word from `first` up to the next range's. */
struct decided_range {
	uint32_t first;
	decision decision;
};

/* A search tree over ranges that are in order, and start at 0. */
decision decide_by_range(struct decisions *decisions, unsigned offset, const struct decided_range *ranges,
                         size_t count);

/*
 * Writes the program that makes the decision, and returns its length; or 0 if that would be above `room`. The word at
 * `loaded` is in the accumulator at the start.
 */
size_t decisions_emit(struct decisions *decisions, decision root, unsigned loaded, struct sock_filter *program,
                      size_t room);
