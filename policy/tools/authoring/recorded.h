/*
 * A call that is known with its files already resolved: from a log, or made up to compare two policies. It is judged by
 * the evaluator of a run, and this host's files have no say.
 */
#pragma once

#include "policy/tools/compile/compiler.h"

#define RECORDED_FILES 2

struct recorded_file {
	const char *path;
	bool exists;
	uint32_t type; /* the S_IFMT bits */
};

struct recorded_frame {
	enum relation relation;
	const char *object;
	struct place place;
};

struct recorded {
	enum call_id call;
	uint64_t arguments[CALL_ARGUMENTS];
	const char *strings[CALL_ARGUMENTS]; /* for the arguments that are paths and strings */
	const struct address *address;
	const char *const *argv;
	uint64_t flags, mode, resolve; /* those that travel in a structure */
	struct recorded_file files[RECORDED_FILES];
	unsigned file_count;

	const char *program;
	uint32_t user;
	bool in_loader;
	const struct recorded_frame *frames;
	unsigned frame_count;
	bool has_whole_stack;  /* no other frame was on it */
	bool has_exact_frames; /* objects go by their paths, and a place that lacks a symbol or an offset has none */

	/* Answers in the stead of the policy's regular expressions, if `assumed` is not NULL. */
	const uint8_t *assumed;
};

/* Returns false for a call that fails before it is judged. The request can be printed in either case. */
bool recorded_request(const struct recorded *call, struct request *request);

/* `request` is what recorded_request() made of the call. */
struct verdict recorded_judge(const struct compiler *compiler, const struct recorded *call,
                              const struct request *request);

/* A copy that lasts as long as the workspace. */
struct recorded *recorded_copy(struct workspace *workspace, const struct recorded *call);
