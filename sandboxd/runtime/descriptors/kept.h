/* The descriptors that the runtime keeps. To the program they look closed. */
#pragma once

#include "sandboxd/abi/handover.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* Its present number, or -1 if there is none. It moves if the program wants that number, so do not keep it. */
int descriptor(enum descriptor which);
bool descriptor_is_kept(int fd);

#define SPARE_COUNT 4 /* as many as judging a call takes */

/* One for each of the kernel's descriptor tables. */
struct descriptors {
	uint32_t first, span; /* all lie in this range, which sends a call from the fast lane to the slow one */
	int numbers[DESCRIPTOR_COUNT + SPARE_COUNT];
	uint32_t users;
	uint32_t is_claimed; /* a futex word; see temporary.h */
	struct hard_limit hard_limit;
};

/* Takes over the descriptors of the handover, and moves the new ones out of the program's way. */
MUST_CHECK int descriptors_start(const struct handover *handover);

/* See limit.h. The second says whether there were any. */
void descriptors_open_spares(void);
bool descriptors_close_spares(void);

/* The running thread's, or a copy of them, for a child. NULL if memory is short. */
struct descriptors *descriptors_inherit(bool shared);
void descriptors_release(struct descriptors *descriptors);
void descriptors_close(enum descriptor which);

/* Makes each of the call's arguments that names one of ours name a closed descriptor. */
void descriptors_hide(struct call *call);

call_maker make_dup2, make_close_range, make_unshare;
