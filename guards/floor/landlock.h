/* The part of the floor that Landlock holds: the contents and names of files, sockets' paths, ports, and scopes. */
#pragma once

#include "guards/floor/floor.h"

/* The running kernel's ABI version, or a negative errno. */
int landlock_abi(void);

struct landlock;

/* Builds a ruleset of whatever would restrict the sandbox and this kernel can hold. NULL if there is no memory. */
struct landlock *landlock_create(struct floor *floor);
void landlock_free(struct landlock **landlock);

/* Lets the sandbox read this open file, or all below this directory. A negative descriptor is passed over. */
void landlock_grant_reading(struct landlock *landlock, int fd);

/* Lets it list this directory, and all below it. */
void landlock_grant_listing(struct landlock *landlock, int fd);

/* Lets it make regular files in this directory, and write those below it. */
void landlock_grant_creating(struct landlock *landlock, int fd);
/* Lets it send to the unix socket of this name, which may be made or replaced later. */
void landlock_grant_socket(struct landlock *landlock, const char *name);

/* Lets it connect and send to this TCP and UDP port. */
void landlock_grant_port(struct landlock *landlock, uint16_t port);

/* The negative errno of the first rule that the kernel refused, or of a missing Landlock under FLOOR_STRICT; or 0. */
int landlock_error(const struct landlock *landlock);

/* The caller's to close; -1 if there is nothing to enforce, or no Landlock to do it. */
int landlock_take_ruleset(struct landlock *landlock);

/* What the kernel's audit log gets of a ruleset's refusals, from ABI 7 and if the machine has auditing on. */
enum landlock_logging {
	LANDLOCK_LOG_REFUSALS, /* all of them, also after an exec */
	LANDLOCK_LOG_NOTHING,  /* for a ruleset that refuses permitted calls as a matter of course */
};

/* 0 or a negative errno. It takes no_new_privs. */
int landlock_enforce(int ruleset, enum landlock_logging logging);

/*
 * For a resolved request that the policy permits: a sentence on how the floor refuses it all the same, or on when it
 * does; or NULL.
 */
const char *floor_refusal_of(struct landlock *landlock, const struct request *request);

/* Fills the list with sentences, and returns their number. */
#define LANDLOCK_NOTES_LIMIT 20
/* What the policy allows and the floor refuses all the same. */
size_t floor_exceptions(struct floor *floor, const struct landlock *landlock, const char *list[LANDLOCK_NOTES_LIMIT]);
/* What the floor would hold on a newer host. */
size_t landlock_lacks(const struct landlock *landlock, const char *list[LANDLOCK_NOTES_LIMIT]);
