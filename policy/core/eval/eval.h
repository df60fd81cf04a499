/* The evaluator: the one place where a request gets its verdict. Freestanding; it only reads the image. */
#pragma once

#include "policy/core/request/request.h"

/* A compiled policy: flat, read-only and position-independent. Aligned to 16. */
struct policy_image;

/* Strictest first, and zero is deny. */
enum action {
	ACTION_DENY,
	ACTION_ERRNO,
	ACTION_RETURN,
	ACTION_HANDLER,
	ACTION_LOG,
	ACTION_ALLOW,
};

struct verdict {
	uint8_t action; /* enum action */
	uint8_t reason; /* why, where the rule alone does not say: an enum reason */
	uint32_t rule;  /* the evaluator's own index */
	int64_t result; /* what the call returns under ACTION_ERRNO (negative) and ACTION_RETURN; or the handler's
	                   number */
};

/* What is known of a call from its number alone. */
struct plan {
	bool settled; /* the verdict is the same whatever the arguments and the caller */
	bool has_handler;
	bool starts_with_handler; /* `verdict` is the handler that every such call goes to first */
	unsigned needs;           /* enum need, if not settled */
	struct verdict verdict;
};

enum relation {
	RELATION_AT,
	RELATION_FROM,
	RELATION_VIA,
};

enum answer {
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_UNKNOWN,
};

#define DIE_FACES (1UL << 53)

/* What a rule with `chance`, `nth` or `after` tests: which call this is, and a random number. */
struct turn {
	uint64_t ordinal; /* from 1, among the calls that reach the rule and meet the rest of it */
	uint64_t die;     /* from 1 to DIE_FACES */
};

/*
 * A witness answers what a request does not show: who makes the call, and from where. A run, a log and `detox explain`
 * each have their own, and embed this structure in one that holds their context.
 */
struct witness {
	const char *program; /* the running program's resolved path */
	bool in_loader;      /* the site is in the dynamic loader */
	uint32_t (*user)(struct witness *witness);
	enum answer (*called)(struct witness *witness, enum relation relation, uint32_t place);
	/* ANSWER_UNKNOWN if the match limit is exceeded. */
	enum answer (*regex)(struct witness *witness, uint32_t regex, const char *subject, size_t length);
	/* It must give the same turn each time it is asked about one call. If NULL, rules that count never match. */
	struct turn (*turn)(struct witness *witness, uint32_t counter);
	/* Whether the call has been through this handler. NULL if it has been through none. */
	bool (*has_met)(struct witness *witness, uint32_t handler);
	bool in_handler; /* a handler makes the call. Only tools ask: a run does not judge such calls */
	/* Whether a name that fits the pattern has resolved to this IPv6 or v4-mapped address. It may be NULL. */
	bool (*has_resolved)(struct witness *witness, const char *pattern, const uint8_t ip[16]);
	bool is_redirected; /* the call names a name server, and will reach the sandbox's resolver instead */
	uint32_t fired;     /* a bit for each trigger that has fired in the caller's process */
};

/* A PLACE of the policy; they are numbered from 0. */
struct place {
	const char *symbol; /* or NULL */
	bool has_offset;
	uint64_t offset; /* a link-time address, as `detox scan` and objdump print it */
};

const struct plan *policy_plan(const struct policy_image *image, enum call_id call);
struct verdict policy_judge(const struct policy_image *image, const struct request *request, struct witness *witness);

/* What `guard exec` answers, for the part of it that the runtime decides. */
struct verdict policy_exec_guard_verdict(const struct policy_image *image);

uint32_t policy_place_count(const struct policy_image *image);
struct place policy_place(const struct policy_image *image, uint32_t place);
/* Whether the place's OBJECT names this file. `soname` may be empty. */
bool policy_place_names(const struct policy_image *image, uint32_t place, const char *path, const char *soname);
