/* Which names may be looked up, and the resolver's side of the host table. */
#pragma once

#include "sandboxd/resolver/resolver.h"

enum origin_of_address {
	FROM_ANSWER,
	FROM_HOSTS_FILE,
};

/* Finds the policy's names. False if there is no memory. */
MUST_CHECK bool names_start(struct resolver *resolver);

/* Whether a rule's host() fits the name. */
bool name_is_in_policy(const struct resolver *resolver, const char *name);
bool name_may_be_asked(const struct resolver *resolver, const char *name);

/* Tells the runtime of a refused name, unless it is only a step of the search for one that is permitted. */
void note_refusal(struct resolver *resolver, const char *name, uint16_t port);
/* Lets the target of a CNAME be asked for, on behalf of the name that led to it. */
void note_alias(struct resolver *resolver, const char *name, const char *target);
/* Both return false if the table is full of pinned entries. The second takes a name as it was asked. */
MUST_CHECK bool note_address(struct resolver *resolver, const char *name, const uint8_t ip[16],
                             enum origin_of_address origin);
MUST_CHECK bool note_answer(struct resolver *resolver, const char *name, const uint8_t ip[16]);
