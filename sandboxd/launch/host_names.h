/* Starts the resolver: for a policy with host(), and wherever records or hints can use the names. */
#pragma once

#include "sandboxd/abi/host_table.h"
#include "sandboxd/launch/launch.h"

struct host_names {
	int descriptor;                 /* of the table; -1 if the run has no resolver */
	const struct host_table *table; /* a read-only view, or NULL */
	pid_t session;                  /* the resolver's, after host_names_await() */
};

extern struct host_names host_names;

/* Fills `host_names`. Call it before Landlock is enforced, which would keep the resolver from the name servers. */
void host_names_start(const struct launch *launch, const struct policy_image *policy);
/* Waits until the resolver has confined itself, which it does while the launcher builds the floor. */
void host_names_await(const struct policy_image *policy);
