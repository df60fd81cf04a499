/*
 * The monitor takes a system call to its outcome. It copies what the call points to, judges the copy, enforces the
 * verdict, and has the call made so that it reaches only what was judged.
 *
 * It is freestanding, and keeps no state. All that it needs from its surroundings is in struct monitor, so it can run
 * inside the program or in another process.
 */
#pragma once

#include "policy/core/eval/eval.h"
#include "policy/core/paths/pin.h"
#include "sandboxd/monitor/call.h"
#include "sandboxd/monitor/outcome.h"

#include <errno.h>

struct monitor {
	const struct policy_image *policy;
	const struct task *task;
	bool audits; /* a refusal is recorded, and not carried out */
	bool logs;   /* every verdict but `allow` is recorded, and not only `deny` and `log` */

	/* Calls policy_judge() with a witness of the call. */
	struct verdict (*judge)(const struct call *call, const struct request *request);
	/* Only writes. `request` may be NULL, or lack copies that the verdict did not need. */
	void (*record)(const struct call *call, const struct request *request, struct verdict verdict);

	/* Makes the call for the task as it stands. */
	struct outcome (*make)(struct call *call);
	/* Makes another call in its stead. Its descriptors and paths are the judge's. */
	struct outcome (*make_instead)(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS]);
	/* Replaces the task's program with the pinned file, and takes the pin over. See monitor_pin_interpreter(). */
	struct outcome (*execute)(struct call *call, struct request *request, int pin);
	/* Memory that lasts until the call ends or more is asked for, or NULL. Only an exec asks. */
	void *(*scratch)(size_t size);

	/* The rest may be NULL. */

	/* Whether the task is the judge, and no other can change its working directory or its descriptors. */
	bool (*is_alone)(void);
	/* Notes the name of a directory that is about to become the task's root. 0 or a negative errno. */
	int (*before_chroot)(int pin, const char *name, size_t length);
	/* Called with true when the judge has run out of descriptors, and with false once it has tried again. */
	void (*make_room)(bool is_needed);
	/* Hears what a permitted call on pins has returned. */
	void (*made)(const struct request *request, const struct pin *pins, long result);
};

struct outcome monitor_call(struct call *call);

static inline bool is_missing(long error)
{
	return error == -ENOENT || error == -ENOTDIR;
}

/*
 * Judges a call that someone else will make, and enforces the verdict. It gives OUTCOME_PERMIT for a permitted call,
 * and OUTCOME_RESOLVE with a negative errno for one that cannot be read or resolved. `seems_missing` only chooses how
 * its path is resolved.
 */
struct outcome monitor_judge(const struct call *call, bool seems_missing);

/* Takes a clean path's text for its resolved name. That holds only if no component is a symbolic link. */
MUST_CHECK bool path_assume(const struct call *call, struct path *path);

/* The one place where a verdict takes effect. It records the verdict, unless that is a handler's. */
struct outcome monitor_enforce(const struct call *call, const struct request *request, struct verdict verdict);

/* Whether this action is recorded. A call with a settled verdict that is not can be answered with no monitor. */
bool monitor_records(const struct monitor *monitor, enum action action);

/* Whether this is a refusal that an audit lets pass. */
bool monitor_spares(const struct monitor *monitor, struct verdict verdict);

/*
 * For `execute`: takes the path of an interpreter through the steps that the program's path took, and overwrites the
 * request. A script's interpreter is judged as an exec with these arguments; the dynamic loader is not, and has NULL.
 * OUTCOME_PERMIT has the pin as its value. Any other outcome is the call's.
 */
struct outcome monitor_pin_interpreter(const struct call *call, struct request *request, const char *path,
                                       const char *const *argv);
