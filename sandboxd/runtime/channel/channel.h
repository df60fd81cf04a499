/* The runtime's end of the channel: sends a request to the supervisor, and waits for the reply. See abi/packets.h. */
#pragma once

#include "sandboxd/abi/packets.h"

/* Enough for a request or a reply with one path. */
#define SMALL_PACKET_SIZE (PATH_MAX + 2048)

enum channel_option {
	CHANNEL_LENDS_DIRECTORY = 1, /* the request has a relative path, and so needs the working directory */
	CHANNEL_MAY_BLOCK = 2,       /* a signal for the program asks the supervisor to give the call up */
	CHANNEL_OPENS = 4,           /* the reply may bring a descriptor, which takes the lowest free number */
	CHANNEL_CLOSE_ON_EXEC = 8,   /* for that descriptor */
	CHANNEL_IS_OPTIONAL = 16,    /* it fails in a full table, where other requests claim the table to make room */
};

/* Starts a request in the thread's one large buffer, and returns its header; or NULL if memory is short. */
struct packet_header *channel_begin(struct packet *packet, enum request_kind kind);

/*
 * Sends the request with the thread's ID, token and root, and replaces it with the reply, whose descriptors the caller
 * then owns. 0; -EPIPE if the supervisor is gone; -EINTR if another thread has closed the reply's socket; -EMSGSIZE if
 * the request is too large; or another negative errno.
 */
MUST_CHECK int channel_ask(struct packet *packet, unsigned options);

/* Sends a request that gets no reply, and so needs no free descriptor. */
MUST_CHECK int channel_tell(struct packet *packet);

/* For a reply: its descriptor, or else its result; or -EACCES if the request was not carried out. */
long channel_result(const struct packet *reply);
