/*
 * What the witness said while the present call was judged. The supervisor cannot see a stack or count a call, so it is
 * given these answers when it judges the call again.
 */
#pragma once

#include "sandboxd/abi/packets.h"

#define TESTIMONY_LIMIT 128

struct testimony {
	bool in_loader;
	struct verdict verdict;
	const char *const *argv; /* of an exec, while that lasts; or NULL */
	unsigned count;
	struct {
		uint64_t key;
		struct turn answer;
	} answers[TESTIMONY_LIMIT];
};

/* The running thread's, or NULL if the floor is not full or memory is short. */
struct testimony *testimony(void);

void testimony_note(unsigned question, uint32_t subject, struct turn answer);

/* Adds the program's name to a request, and with `has_judged` the answers too. */
void testimony_add(struct packet *packet, bool has_judged);
