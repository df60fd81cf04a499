/*
 * The resolver: a process outside the sandbox that stands in for the name servers. It passes on only the queries that
 * the policy permits, and notes each answer's addresses in the host table before the program sees them. It is apart
 * from the supervisor, since it parses packets from the program and from the network.
 *
 * Read query.c first, which decides what becomes of a query and of its answer.
 */
#pragma once

#include "policy/core/eval/image.h"
#include "sandboxd/abi/host_table.h"

#define SEARCH_LIMIT 6 /* as many as res_ninit() gives */
#define ALIAS_LIMIT 256

struct listener {
	int datagrams, streams;
	bool is_permitted; /* whoever may reach it may reach the real server too, so no name is refused */
};

/* A CNAME's target, and the name whose answer led to it. */
struct alias {
	char target[HOST_NAME_SIZE], origin[HOST_NAME_SIZE];
};

struct resolver {
	struct host_table *table;
	struct listener listeners[NAME_SERVER_LIMIT];
	int lifeline;
	bool audits; /* a refused name is noted, and passed on all the same */

	const struct policy_image *policy;
	unsigned closed_layers; /* a bit for each layer of it that permits only the names that it has */
	struct host_test {
		const char *pattern;
		uint8_t layer;
		bool refuses;
	} * hosts; /* its TEST_HOST tests */
	size_t host_count;
	char search[SEARCH_LIMIT][HOST_NAME_SIZE];
	unsigned search_count;

	uint64_t answer_count;
	struct alias aliases[ALIAS_LIMIT]; /* a ring */
	unsigned alias_count;
};

/* system_files.c. The first fills in the name servers and the search domains, and returns false if it cannot. */
MUST_CHECK bool resolver_read_settings(struct resolver *resolver);
void resolver_read_hosts(struct resolver *resolver);

/* open_server.c: whether every caller that the policy lets reach the resolver may reach this server itself. */
bool permits_server(struct resolver *resolver, const struct name_server *server);

/* filter.c: confines the process to the calls that serving takes. */
MUST_CHECK bool resolver_confine(void);

/* serve.c: returns when the lifeline hangs up. */
void resolver_serve(struct resolver *resolver);
