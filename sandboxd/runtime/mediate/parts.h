/* The parts of mediation, as they see each other. */
#pragma once

#include "policy/paths/naming.h"
#include "policy/paths/pin.h"
#include "sandboxd/runtime/mediate/mediate.h"

#include <errno.h>

/* A result that is never shown to the program: the call was not made, and its path must be resolved (again). */
#define MEDIATE_RESOLVE (-600L)

/* decide.c */

/* Judges the request, unless the plan is settled, and records the verdict. If that refuses, gives the call's result.
 * With no plan the call has been permitted already. */
MUST_CHECK bool decide(const struct call *call, const struct plan *plan, const struct request *request, long *result);

/* Only a verdict that permits quietly can rest on an assumed name. Any other is given on the resolved path. */
bool permits_quietly(const struct call *call, const struct request *request);
/* False where a call must not be judged under a name that may prove wrong. */
bool may_judge_twice(const struct call *call);

/* pins.c */

/* request_pin(), even at the descriptor limit. If the call `opens` a descriptor, the lowest free one is left for it. */
MUST_CHECK int pins_take(struct request *request, struct pin *pins, bool opens);
/* Whether pins_take() may have failed only for want of a name, which a call that no rule judges can do without. */
static inline bool is_naming_failure(long error)
{
	return error == -ENAMETOOLONG || error == -EACCES || error == -ENOENT;
}
/* An absolute path to the pinned file, for a call that takes no folder; or false if /proc is out of reach. */
MUST_CHECK bool pin_has_path(int pin, struct proc_link *link);

/* assume.c */

/* Takes a clean path's text for its resolved name. It holds only if RESOLVE_NO_SYMLINKS opens it. */
MUST_CHECK bool path_assume(struct path *path);
/* The same for the name that the kernel gives to what an absolute path leads to. Gives its pin, or a negative value. */
MUST_CHECK int path_assume_through_links(struct path *path);
/* Whether an assumed path is missing, with no link on the way. It is then resolved. */
MUST_CHECK bool path_prove_missing(struct path *path);
/* The folder and the name to open, to prove either. */
struct route {
	int folder;
	const char *name;
};
struct route path_assumed_route(const struct path *path);

/* process_memory.c */

bool is_called_mem(const char *path, size_t length);
/* Whether the call could give a way to write to the file that it names. */
bool could_write_memory(const struct request *request);
/* Whether it would, and the file is a process's memory. */
bool would_write_memory(const struct request *request, const struct pin *pins);

/* landlock_notice.c */

/* After a permitted call has been made on its pins. */
void notice_landlock_refusal(const struct request *request, const struct pin *pins, long result);

/* open.c */

bool call_is_open(enum call_id call);
/* What the call fails with, given that its path fails with `error`. The kernel may find fault with the rest first. */
long open_failure(const struct request *request, long error);
/* Opens the path as it was given, if it holds no link. */
long open_as_given(const struct call *call, const struct request *request);
long open_assumed(const struct call *call, const struct request *request);
long open_pinned(const struct call *call, const struct request *request, const struct pin *pin);

/* files.c */

/* Whether the call acts on a file rather than on a name in a folder. */
bool file_call_reaches_file(enum call_id call);
bool file_call_opens(enum call_id call);
/* As open_failure(). */
long file_call_failure(const struct call *call, long error);
long file_call_assumed(struct call *call, const struct request *request);
long file_call_pinned(struct call *call, const struct request *request, struct pin *pins);

/* sockets.c */

bool call_has_address(enum call_id call);
/* For a plan that is not settled. `request` is room to work in. */
long mediate_address(struct call *call, const struct plan *plan, struct request *request);

/* roots.c */

static inline bool call_changes_root(enum call_id call)
{
	return call == CALL_chroot || call == CALL_fchroot;
}

/* Whether no other task can change this one's working directory or descriptors. */
bool task_is_alone(void);
/* Before each clone. */
void task_note_clone(uint64_t flags);

/* Notes the name of a folder that is about to become a root. 0 or a negative errno. */
MUST_CHECK int root_remember(int pin, const char *name, size_t length);
