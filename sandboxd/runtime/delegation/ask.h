/* Sends one call to the supervisor. Private to this folder. */
#pragma once

#include "sandboxd/abi/packets.h"
#include "sandboxd/runtime/cpu/call_maker.h"

struct asking {
	const struct call *call;
	unsigned flags; /* enum request_flag */
	int socket;     /* with FLAG_ONLY_CONNECT: the one to lend for the call's own */
};

/* Whether the call was made, or has failed for good. If not, `result` is -EACCES. */
bool ask_supervisor(struct asking asking, long *result);

/* pack.c: adds what the call points to and names. Returns its enum channel_option, or a negative errno. */
int pack_call(struct packet *packet, const struct asking *asking);
/* Gives the program what the call has written. */
long unpack_output(const struct packet *reply, const struct call *call, long result);

/* The bytes of a send: their number or a negative errno, and up to `size` of them from `offset` on. */
long message_length(const struct msghdr *message);
MUST_CHECK int message_gather(char *to, size_t size, const struct msghdr *message, size_t offset);

/* The descriptor that a path such as /dev/stdout or /proc/self/fd/3 spells, or -1. */
int descriptor_spelled(const char *path);
