/*
 * A resolved call: a system call whose paths are already resolved. It comes from a log, or is made up to compare two
 * policies. The evaluator judges it as in a run, but without looking at this host's files.
 */
#pragma once

#include "policy/tools/compile/compiler.h"

#define RESOLVED_FILES 2
#define RESOLVED_TRIGGERS (2 * TRIGGER_LIMIT) /* those of two policies */

struct resolved_file {
	const char *path;
	bool exists;
	uint32_t type; /* the S_IFMT bits */
};

struct resolved_frame {
	enum relation relation;
	const char *object;
	struct place place;
};

struct resolved_call {
	enum call_id call;
	uint64_t arguments[CALL_ARGUMENTS];
	const char *strings[CALL_ARGUMENTS]; /* for the arguments that are paths and strings */
	const struct address *address;
	bool is_datagram; /* it is known to bind or connect a UDP socket */
	const char *const *argv;
	uint64_t flags, mode, resolve; /* those that are passed in a structure */
	struct resolved_file files[RESOLVED_FILES];
	unsigned file_count;

	const char *program;
	uint32_t user;
	bool in_loader;
	const char *after[RESOLVED_TRIGGERS]; /* the triggers that have fired, as a rule writes them */
	unsigned after_count;
	const struct resolved_frame *frames;
	unsigned frame_count;
	bool has_whole_stack;  /* no other frame was on it */
	bool has_exact_frames; /* objects go by their paths, and a place that lacks a symbol or an offset has none */

	/* If not NULL, the enum answer to assume for each regular expression of the policy, in place of running it. */
	const uint8_t *assumed;
};

/* Returns false for a call that fails before it is judged. The request can be printed in either case. */
bool resolved_call_request(const struct resolved_call *call, struct request *request);

/* `request` is what resolved_call_request() made of the call. */
struct verdict resolved_call_judge(const struct compiler *compiler, const struct resolved_call *call,
                                   const struct request *request);

/* The triggers of the policy that the call fires if it is permitted, apart from `ready`. */
unsigned resolved_call_triggers(const struct compiler *compiler, const struct resolved_call *call,
                                const struct request *request);
/* A copy that lasts as long as the workspace. */
struct resolved_call *resolved_call_copy(struct workspace *workspace, const struct resolved_call *call);
