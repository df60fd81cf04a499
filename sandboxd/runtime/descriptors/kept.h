/*
 * The kept descriptors: the file descriptors that the runtime holds open in the program's table, such as the log's. To
 * the program they look closed.
 */
#pragma once

#include "sandboxd/abi/handover.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/*
 * The descriptor's present number, or -1 if there is none. It moves if the program wants that number, so do not store
 * it.
 */
int descriptor(enum descriptor which);
bool descriptor_is_kept(int fd);

#define SPARE_COUNT 4 /* spare descriptors, as many as judging one call may open; see nofile_limit.h */

/* One for each of the kernel's descriptor tables. */
struct descriptors {
	uint32_t first, span; /* all lie in this range; a first argument in it sends a call to the slow lane */
	int numbers[DESCRIPTOR_COUNT + SPARE_COUNT];
	uint32_t users;
	/* See temporary.h. */
	uint32_t is_claimed; /* a futex word */
	uint32_t holders;    /* a futex word: how many threads have temporary descriptors open */
	uint32_t blocked;    /* how many are blocked in a call with a pin */
	uint32_t was_full;
	uint32_t sockets_begun, sockets_ended;
	struct hard_limit hard_limit;
	/* Under the full floor: the root or the namespaces may differ from the supervisor's. */
	uint32_t has_moved;
};

/* Takes over the descriptors of the handover, and moves the new ones out of the program's way. */
MUST_CHECK int descriptors_start(const struct handover *handover);

/* See nofile_limit.h. The second returns whether any spare was open. */
void descriptors_open_spares(void);
bool descriptors_close_spares(void);

/* Sends all later calls of the table's threads to the slow lane. */
void descriptors_leave_fast_lane(void);

/* For a child: the running thread's set if it shares the table, or else a copy. NULL if memory is short. */
struct descriptors *descriptors_inherit(bool shared);
void descriptors_release(struct descriptors *descriptors);
void descriptors_close(enum descriptor which);
/* Keeps a copy of `fd` in the place of this descriptor. If that is negative, or no number is free, it keeps none. */
void descriptors_replace(enum descriptor which, int fd);
/* The same for DESCRIPTOR_LINK, in a table that is not shared. It keeps none unless a number is to spare. */
void descriptors_keep_link(int fd);

/* Replaces each argument that names a kept descriptor with the number of a closed one. */
void descriptors_hide(struct call *call);

call_maker make_dup2, make_close_range, make_unshare;
