/*
 * What the resolver tells the runtime and the supervisor: which addresses each name has resolved to, and which names it
 * has refused. The table is a memfd that only the resolver can write, so what it says holds against native code.
 */
#pragma once

#include "policy/core/eval/image.h"

#include <errno.h>

#define NAME_SERVER_LIMIT 3 /* as many as the C libraries use */
#define NAME_SERVER_PORT 53
#define HOST_ENTRY_LIMIT 4096
#define REFUSED_NAME_LIMIT 64

/* Every address here is an IPv6 or a v4-mapped one. */
struct name_server {
	uint8_t ip[16];
	uint32_t scope;
	uint16_t stand_in; /* the resolver's port for this server, on 127.0.0.1 */
};

struct host_entry {
	uint32_t version; /* odd while the resolver replaces the entry; a reader that sees it change passes it over */
	uint8_t ip[16];
	bool is_shown;  /* false for a line of the hosts file that no rule names, since nobody may have looked it up */
	bool is_pinned; /* a rule refuses it, or no look-up would bring it back; it never gives way to another */
	char name[HOST_NAME_SIZE];
	uint64_t last_seen; /* counts answers */
};

struct refused_name {
	uint32_t version;
	uint32_t stem; /* a hash that is the same with any search domain */
	uint16_t port; /* of the socket that asked */
	char name[HOST_NAME_SIZE];
};

struct host_table {
	uint32_t server_count;
	struct name_server servers[NAME_SERVER_LIMIT];
	uint32_t entry_count;
	uint32_t refusal_count; /* ever; the last few are kept */
	struct refused_name refusals[REFUSED_NAME_LIMIT];
	struct host_entry entries[HOST_ENTRY_LIMIT];
};

/* For struct witness. A NULL pattern fits any name. */
bool host_table_has(const struct host_table *table, const char *pattern, const uint8_t ip[16]);
/* Fills in what is known of a call's destination, for its record. */
void host_table_describe(const struct host_table *table, struct request *request);
/* Copies refusal `number`, and returns false if there is none or it is being replaced. */
bool host_table_refusal(const struct host_table *table, uint32_t number, struct refused_name *copy);

/*
 * A refused look-up is recorded as a connect to the name server, with this verdict. The refusal's number goes in an
 * argument that a connect does not have, so that the supervisor can take the name from the table.
 */
#define LOOKUP_VERDICT ((struct verdict){ACTION_ERRNO, REASON_LOOKUP, 0, -EACCES})
#define LOOKUP_NUMBER_ARGUMENT 3
/* Reads the request of such a record. False if it is none, or the table no longer has its refusal. */
MUST_CHECK bool host_table_read_lookup(const struct host_table *table, struct request *request, const struct task *task,
                                       const uint64_t *arguments);

/* False if it is no whole IP address. */
bool address_ip(const struct address *address, uint8_t ip[16]);

/* The name server that an address names, or for which it stands in; or NULL. */
const struct name_server *name_server_at(const struct host_table *table, const struct address *address);
const struct name_server *name_server_behind(const struct host_table *table, const struct address *address);
/* With port 53, in its own family. */
struct address name_server_address(const struct name_server *server);
/* Both keep the address's family. The second returns false if the server has no address of that family. */
void address_to_stand_in(struct address *address, const struct name_server *server);
bool address_to_name_server(struct address *address, const struct name_server *server);
