/* Runs the tests of a clause against a request. For the evaluator, and for what is derived from its rules. */
#pragma once

#include "policy/core/eval/pattern.h"

/* One of the things that a call is judged on: an operation, and one kind of access to one of its paths. */
struct question {
	const struct policy_image *image;
	const struct request *request;
	struct witness *witness;
	unsigned path_count; /* those of the request's paths that the policy looks at */

	const struct act *act;
	const struct path *path; /* or NULL */
	unsigned access;         /* one bit of enum access, or 0 */

	struct turn turn; /* at the rule whose timing is being tested */
	bool overran;     /* an ANSWER_UNKNOWN came from a regular expression, and not from the stack */
	bool has_ended;   /* an ANSWER_NO came from `until` */
	bool hidden;      /* an ANSWER_UNKNOWN came from a field that the call does not show */
};

/* Whether every test of a chain holds. */
enum answer match_all(struct question *question, uint32_t chain);
/* The rule's conditions on who calls. */
enum answer match_caller(struct question *question, const struct rule *rule);
/*
 * Whether the rule's `chance`, `nth` and `after` hold. This counts the call, so ask only of a rule that would otherwise
 * decide it.
 */
bool match_timing(struct question *question, const struct rule *rule);
/* A TEST_PATTERN or a TEST_REGEX. */
enum answer match_text(struct question *question, const struct test *test, struct bytes subject);
/* The path that a test on this field looks at, or NULL. */
const struct path *match_path(const struct question *question, uint8_t field);

/* A TEST_FAMILY, a TEST_NETWORK or a TEST_PORT. */
bool match_address(const struct request *request, enum operation_id operation, const struct test *test);
bool match_host(const struct question *question, const struct test *test);

/* Whether the question's path is a directory or a link on the way to a path that the policy permits. */
bool leads_to_permitted(struct question *question);
/* Whether a regular expression could match a name below the directory by way of the directory's own name. */
enum answer regex_reaches_below(struct question *question, uint32_t regex, struct bytes directory);

/* Whether a link or a rename would free a file from a refusal; and if so, that refusal. */
bool new_name_refused(struct question *question, struct verdict *verdict);
