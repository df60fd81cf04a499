/*
 * The add-on for host names. It takes the program's queries to the resolver, and tells the evaluator and the records
 * what the resolver has noted in the host table. Under the full floor the supervisor does the same for itself.
 */
#pragma once

#include "sandboxd/abi/host_table.h"
#include "sandboxd/runtime/threads/addon.h"

extern const struct host_table *host_table;

/* hosts.c. False if the task's bytes cannot be read, or are no IP address. */
bool read_inet_address(struct address *address, uintptr_t from, uint32_t length);

/* redirect.c: gives a call to a name server the resolver's address, and an answer the name server's. */
long make_redirected(struct call *call, call_maker *make);
struct outcome receive_redirected(struct call *call);

/* preparations.c: two calls that C libraries make around a look-up, and that no rule should have to permit. */
struct outcome connect_or_probe(struct call *call);
struct outcome bind_unless_needless(struct call *call);
/* Of the socket in the first argument. */
bool is_datagram(const struct call *call);

/* lookups.c: records the names that the resolver has refused to this process. */
void lookups_start(void);
void lookups_watch(int socket, const struct name_server *server);
void lookups_report(const struct call *call);
