/*
 * sandboxd, the supervisor of the full floor: a process outside the sandbox that judges and makes the permitted calls
 * which the kernel refuses inside. It believes nothing that a request says, and acts with no more than its caller has.
 *
 * Read serve.c first, which takes a request through its steps, and then call.c.
 */
#pragma once

#include "guards/floor/full_ruleset.h"
#include "sandboxd/abi/host_table.h"
#include "sandboxd/abi/settings.h"

/* What the launcher prepares. */
struct supervision {
	const struct settings *settings;
	struct full_ruleset grants[LAYER_LIMIT];
	bool may_make[CALL_COUNT];             /* the delegated calls that the policy may permit */
	int channel, token;                    /* the supervisor's ends */
	uint64_t channel_cookie, token_cookie; /* of the sandbox's ends */
	int log;                               /* or -1 */
	int log_directory;                     /* in which the log has the name `log_name`; or -1 */
	const char *log_name;
	int bequests;                   /* the socket of `detox mvx`, or -1 */
	int site_cache;                 /* or -1 */
	struct stat loader;             /* of the launched program, which can always be read; or zero */
	const struct host_table *hosts; /* or NULL */
	pid_t resolver_session;         /* or 0 */
};

/* Makes the channel and the first token, and gives the sandbox's ends. 0 or a negative errno. */
MUST_CHECK int supervision_open(struct supervision *supervision, int *channel, int *token);

/*
 * Starts the supervisor with the caller's privileges and Landlock domain, as a process that no wait of the caller's
 * sees, and closes the supervisor's descriptors in the caller. 0 or a negative errno. The supervisor takes over the
 * caller's memory at its exec, so the caller must not free or change what `supervision` points to.
 */
MUST_CHECK int supervisor_start(const struct supervision *supervision);
