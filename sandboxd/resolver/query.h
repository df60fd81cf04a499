/* What becomes of one query, and of its answer. There is no input or output here. */
#pragma once

#include "sandboxd/resolver/message.h"
#include "sandboxd/resolver/resolver.h"

#define QUERY_LIMIT 2048

struct packet_copy {
	size_t size;
	uint8_t bytes[QUERY_LIMIT];
};

struct query {
	struct packet_copy asked;  /* by the program */
	struct packet_copy passed; /* to the name server; or else the resolver's own reply */
	bool is_permitted;         /* as in struct listener */
	bool passes_all;           /* that, or this is an audit */
	uint16_t port;             /* the program's */
};

enum fate {
	FATE_DROP,
	FATE_REPLY,
	FATE_PASS_ON,
};

/* Fills in `passed`. */
enum fate query_judge(struct resolver *resolver, struct query *query);

/*
 * Takes a packet from the name server, and notes its addresses. For FATE_PASS_ON it has been changed, in place, into
 * the answer to what the program asked.
 */
enum fate query_take_answer(struct resolver *resolver, struct query *query, uint8_t *bytes, size_t size);

/* Makes `passed` the reply that the name server has failed. */
enum fate query_fail(struct query *query);
