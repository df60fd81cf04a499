/* The steps of monitor_call(), as they see each other. A NULL plan means that the call has been permitted already. */
#pragma once

#include "policy/core/paths/naming.h"
#include "policy/core/request/resolve.h"
#include "policy/core/tables/forms.h"
#include "sandboxd/monitor/monitor.h"

#define MAKE_INSTEAD(call, name, ...)                                                                                  \
	(call)->monitor->make_instead(call, __NR_##name, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})

static inline struct outcome make_as_it_stands(struct call *call)
{
	return call->monitor->make(call);
}

static inline bool is_alone(const struct call *call)
{
	return call->monitor->is_alone && call->monitor->is_alone();
}

static inline enum style style_of(const struct request *request)
{
	return forms[request->call].style;
}

/* What must be copied. Another task's path would lead elsewhere for the judge, so it is always resolved. */
static inline unsigned needs_of(const struct call *call, const struct plan *plan)
{
	if (!task_is_judge(call->monitor->task))
		return NEED_ALL;
	return (plan ? plan->needs : 0) | (call_rows[call->id].always_read ? NEED_PATHS | NEED_STRUCTS : 0);
}

/* enforce.c */

/* Judges the request, and enforces the verdict. */
struct outcome decide(const struct call *call, const struct plan *plan, const struct request *request);
/* Only a verdict that permits with no record can rest on an assumed name. Any other is given on the resolved path. */
bool permits_quietly(const struct call *call, const struct plan *plan, const struct request *request);
/* False where a call must not be judged under a name that may prove wrong. */
bool may_judge_twice(const struct call *call);

/* pins.c */

/* request_pin(), even at the descriptor limit. If the call opens a descriptor, the lowest free one is left for it. */
MUST_CHECK int pins_take(const struct call *call, struct request *request, struct pin *pins);
/* An absolute path to the pinned file, for a call that takes no directory; or false if /proc is out of reach. */
MUST_CHECK bool pin_has_path(const struct task *task, int pin, struct proc_link *link);

/* clean_paths.c */

/* Names the descriptor of a getdents, and assumes its type: the call fails on anything but a directory. */
MUST_CHECK bool path_assume_listed(const struct call *call, struct path *path);
/* Whether the path is a single name that is not followed, which leaves no room for a link and so needs no proof. */
bool path_is_one_name(const struct call *call, const struct path *path);
/* Pins the file and takes the kernel's name for it, but assumes its type; or resolves the path as missing. */
MUST_CHECK bool path_pin_by_kernel(struct path *path, struct pin *pin);
/* Resolves a missing path from the name of the last directory on it. Gives the kernel's error, or 0 if it cannot. */
MUST_CHECK int path_resolve_missing(struct path *path);
/* Whether the text could name /proc/self/exe, or lead through a descriptor that the task must not see. */
bool may_name_hidden(const struct path *path);
/* Whether an assumed path is missing, with no link on the way. It is then resolved. */
MUST_CHECK bool path_prove_missing(const struct call *call, struct path *path);
/* The directory and the name to open, to prove either. */
struct route {
	int directory;
	const char *name;
};
struct route path_assumed_route(const struct call *call, const struct path *path);

/* process_memory.c */

bool is_called_mem(const char *path, size_t length);
/* Whether the call could give a way to write to the file that it names. */
bool could_write_memory(const struct request *request);
/* Whether it would, and the file is a process's memory. */
bool would_write_memory(const struct request *request, const struct pin *pins);
/* Whether the call would reach a file in /proc that is about the judge, for another task. */
bool would_reach_judge(const struct request *request, const struct pin *pins);

/* open.c */

/* What the call fails with, given that its path fails with `error`. The kernel may find fault with the rest first. */
struct outcome open_failure(const struct request *request, long error);
/* Opens the path as it was given, if it holds no link. */
struct outcome open_as_given(const struct call *call, const struct request *request);
struct outcome open_assumed(const struct call *call, const struct request *request);
struct outcome open_pinned(const struct call *call, const struct request *request, struct pin *pin);

/* file_calls.c */

/* As open_failure(). */
struct outcome file_call_failure(const struct call *call, long error);
struct outcome file_call_assumed(struct call *call, const struct request *request);
struct outcome file_call_pinned(struct call *call, const struct request *request, struct pin *pins);

/* exec.c */

/* Reads an exec's flags and arguments. `error` is request_read()'s. 0, or the negative errno that comes first. */
MUST_CHECK int exec_read(const struct call *call, struct request *request, int error);
/* These give OUTCOME_PERMIT with a pin of the program, which the caller then owns. */
struct outcome exec_pinned(const struct request *request, struct pin *pin);
struct outcome exec_unnamed(const struct request *request, int error);

/* sockets.c */

/* `request` is room to work in. */
struct outcome socket_call(struct call *call, const struct plan *plan, struct request *request);
