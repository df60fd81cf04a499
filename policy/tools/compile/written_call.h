/*
 * A written call: a system call that is written in the policy's syntax rather than made, for `detox explain`, `expect`
 * and the warnings. Its arguments are laid out in our memory, and from there it takes the same way as a live call:
 * request_read(), request_resolve(), policy_judge().
 */
#pragma once

#include "policy/tools/compile/compiler.h"

struct written_call {
	enum call_id call;
	uint64_t arguments[CALL_ARGUMENTS];
	const char *const *argv;
	const struct address *address; /* or NULL */
	const char *opened;            /* a file that stands for the descriptor in argument 0, or NULL */

	const char *resolved; /* if not NULL, the call's one path is this regular file, whatever is on this host */
	struct written_frame *frames;
	const char *program;
	uint32_t user;
	bool in_loader, in_handler;
	int64_t ordinal; /* which call this is, for rules with nth or after */
	unsigned fired;  /* the triggers that it names with `after` */
	bool is_hook;    /* then the next two name the function; no object means rdtsc */
	const char *object, *symbol;
};

struct written_frame {
	enum relation relation;
	const char *object;
	struct place place;
	struct written_frame *next;
};

struct expectation {
	const struct statement *statement;
	struct written_call written;
	struct verdict verdict;
};

/* Reports what is wrong with the call, and then returns false. */
MUST_CHECK bool compile_written_call(struct compiler *compiler, const struct statement *statement,
                                     struct written_call *written);
void compile_expectation(struct compiler *compiler, const struct statement *statement);
/* Once all the rules are known. */
void settle_expectations(struct compiler *compiler);

/* 0, or the negative errno with which the call would fail before it is judged. */
MUST_CHECK int judge_written_call(const struct compiler *compiler, const struct written_call *written,
                                  struct verdict *verdict);
