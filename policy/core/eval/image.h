/*
 * The rule model, as it lies in a compiled policy.
 *
 * A rule is a statement of the policy. It becomes clauses, one for each operation that it covers and each of its path
 * patterns. A clause matches if its key, its tests and its rule's conditions all hold, and the matching clause with the
 * lowest number decides. Everything refers to everything else by its index in a section, where 0 means none.
 */
#pragma once

#include "policy/core/eval/eval.h"
#include "policy/core/eval/index.h"

enum origin {
	ORIGIN_MODE,       /* rule 0: what decides when nothing matches */
	ORIGIN_EXEC_GUARD, /* from rule 1 on; their clauses are in no chain while the guard is off */
	ORIGIN_POLICY,     /* written in the policy, or included by it */
	ORIGIN_ESCAPES,    /* <escapes>, included or implied */
	ORIGIN_ALWAYS,     /* holds in both modes */
	ORIGIN_BASE,
};

struct rule {
	int64_t result;
	uint32_t file, line; /* a string, and a number */
	uint32_t text;       /* a string; empty for a plain allow */
	uint32_t conditions; /* a chain of tests on the caller */
	uint8_t action;      /* enum action */
	uint8_t origin;      /* enum origin */
};

/* As a clause's operation: @path-read and its kin, which hold for whichever operation makes the access. */
#define OP_ANY_PATH OP_UNKNOWN

/* Two more kinds of access, to a unix socket by its path. The @path groups can refuse them, but not permit them. */
enum {
	ACCESS_BIND = 0x40,
	ACCESS_CONNECT = 0x80,
};

static inline unsigned socket_access(enum operation_id operation)
{
	return operation == OP_bind ? ACCESS_BIND : operation == OP_connect ? ACCESS_CONNECT : 0;
}

struct clause {
	uint32_t rule;
	uint32_t key;            /* a TEST_PATTERN by which the index finds the clause */
	uint32_t tests;          /* a chain of tests on the arguments */
	uint32_t next;           /* the next clause of the same operation */
	uint32_t next_candidate; /* at the same node of the index; or of the same operation, and also without a key */
	uint32_t next_unlike; /* as `next`, but past those of the same @path group that differ only in their pattern */
	uint16_t operation;
	uint16_t call;  /* for raw.NAME, the one call that it holds for */
	uint8_t access; /* the kinds that it can decide, if `by_access`; and for an open, as far as its flags tell */
	bool by_access; /* it comes from @path-read or its kin */
	uint8_t needs;  /* enum need */
	bool by_group;  /* its rule does not name the call */
};

enum test_kind {
	TEST_ALL, /* of the chain at `operand` */
	TEST_ANY,
	TEST_NOT,

	TEST_MASK,  /* (field & mask) == value */
	TEST_RANGE, /* field - low <= span, in `bits` bits */

	/* These look at a path, a string, or the name of a unix socket. */
	TEST_PATTERN,
	TEST_REGEX,        /* number `operand` */
	TEST_LINK_PATTERN, /* on the link in /proc/self that the call names, wherever that leads; `operand` if it
	                      permits */
	TEST_BLOCK_DEVICE,

	TEST_ARGV,    /* the chain at `operand` holds for the first strings, in turn */
	TEST_FAMILY,  /* is `operand` */
	TEST_NETWORK, /* the first `operand` bits of an IPv6 or v4-mapped address */
	TEST_PORT,    /* an IP address, and port - low <= span */
	TEST_HOST,    /* an address that was looked up; `operand` is a string, the name's pattern */
	TEST_NAME_SERVER,

	TEST_CALLER, /* `field` is the enum relation, and `operand` the place */
	TEST_LOADER,
	TEST_IN_HANDLER,
	TEST_UNHANDLED, /* the call has not been through handler `operand`; every handler's rule starts with this */
	TEST_USER,      /* is `operand` */
	TEST_UNTIL,     /* trigger `operand` has not fired */

	/* The first of a rule's conditions: the chain at `operand` holds for the call's turn at counter `value`. */
	TEST_TIMING,
};

/* Where a test looks, besides the fields of the operation. */
enum {
	FIELD_ARGUMENT = OPERATION_FIELDS, /* plus N: argument N of a raw call */
	FIELD_JUDGED_PATH = 0xf0,          /* the path whose access is being judged */
	FIELD_PROGRAM,
	FIELD_PROGRAM_NAME,
	FIELD_ORDINAL, /* these two of a struct turn */
	FIELD_DIE,
};

#define COUNTER_LIMIT 64
#define TRIGGER_LIMIT 4
#define LAYER_LIMIT 6

/* A literal start, and then a tail of steps, each a byte or one of these. */
struct pattern {
	uint32_t literal, literal_length;
	uint32_t tail, tail_length;
};

enum step {
	STEP_NAME = 256, /* any bytes but a slash */
	STEP_ANY,        /* any bytes */
	STEP_OPTION,     /* the next two steps, or nothing */
};

#define TAIL_LIMIT 255

struct test {
	uint8_t kind;  /* enum test_kind */
	uint8_t field; /* of the operation, or FIELD_ */
	uint8_t type;  /* the field's enum value_kind */
	uint8_t bits;  /* of an integer; for a network or a host, whether a match works against the call */
	uint32_t next;
	uint32_t operand;
	union {
		struct {
			uint64_t mask, value;
		};
		struct {
			uint64_t low, span;
		};
		struct pattern pattern;
		uint8_t network[16];
		struct {
			/* The same place as a pattern's literal: what every match starts with, if that is known. */
			uint32_t start, start_length;
			bool is_anchored; /* the regular expression can match only from the start */
		};
	};
};

struct image_place {
	uint64_t offset;
	uint32_t patterns; /* a chain of TEST_PATTERN, of which one must match */
	uint32_t symbol;   /* a string */
	bool by_path, has_offset;
};

/* An operation and a kind of access that some rule refuses by path, and that a link or rename could therefore win. */
struct guarded {
	uint16_t operation;
	uint8_t access;
};

enum section {
	SECTION_RULES,
	SECTION_CLAUSES,
	SECTION_TESTS,
	SECTION_TAILS,
	SECTION_STRINGS,
	SECTION_NODES,
	SECTION_LABELS,
	SECTION_PLACES,        /* from 0 */
	SECTION_GUARDED,       /* from 0 */
	SECTION_LEADING_REGEX, /* from 0: the numbers of the regular expressions that permit paths */
	SECTION_REGEXES,       /* as PCRE2 serializes them */
	SECTION_HANDLERS,      /* from 0, as are the next two; see handlers.h */
	SECTION_HANDLER_FILES, /* starts on a page, unless it is empty */
	SECTION_HOOKS,
	SECTION_TRIGGERS, /* from 0: the clauses of the calls after `until`, each with its trigger's number as `rule` */
	SECTION_COUNT,
};

enum guard {
	GUARD_EXEC,
	GUARD_STACK,
	GUARD_CALLER,
	GUARD_COUNT,
};

enum floor_mode {
	FLOOR_ON,
	FLOOR_STRICT, /* a single file is granted itself, where FLOOR_ON grants the directory above */
	FLOOR_OFF,
	FLOOR_FULL, /* the kernel permits only what is certainly permitted, and the supervisor makes the other calls */
};

struct policy_settings {
	bool whitelist;
	bool has_base;
	bool implies_escapes;
	bool reports_refusals; /* report:once */
	bool guards[GUARD_COUNT];
	uint8_t floor;                        /* enum floor_mode; --floor overrules it */
	uint64_t capabilities;                /* bit N keeps capability N */
	uint8_t private_folders;              /* a bit for each enum private_folder */
	uint32_t private_parent, environment; /* strings, which only the launcher reads */
};

/*
 * Several policies that judge each call together are the layers of one image. That image has no clauses. It holds the
 * layers' own images, their merged settings and plans, and all their rules, tests, places and regular expressions.
 */
struct policy_image {
	struct policy_settings settings;
	bool judges_paths;  /* some call's verdict depends on a path */
	bool tests_types;   /* some rule tests for a block device, besides the one on opens in <escapes> */
	bool names_hosts;   /* some rule has a host() */
	bool uses_resolver; /* some rule permits the resolver in the place of the name servers */
	uint32_t regex_count;
	uint32_t counter_count;                          /* one for each rule with a TEST_TIMING */
	uint32_t trigger_count, triggers[TRIGGER_LIMIT]; /* strings: what follows each different `until` */
	uint32_t layer_count, layers[LAYER_LIMIT];       /* where they lie, from here; none for a single policy */
	uint32_t first_rule;                             /* of a layer: the number of its rule 0 among all the rules */
	struct {
		uint32_t offset, count;
	} sections[SECTION_COUNT];
	struct {
		uint32_t first, first_without_key;
	} clauses[OP_COUNT];
	struct plan plans[CALL_COUNT];
};

enum reason {
	REASON_RULE,
	REASON_MISSING,      /* a probe of a path that does not exist */
	REASON_LEADS,        /* a look-up on the way to a permitted path */
	REASON_EXISTS,       /* a mkdir of a path that exists */
	REASON_NEW_NAME,     /* a link or rename of what the rule refuses */
	REASON_UNKNOWN_CALL, /* a number that this release does not know */
	REASON_UNRESOLVED,
	REASON_MATCH_LIMIT,
	REASON_STACK_ASSUMED, /* the rule refuses, and the stack could not clear the caller */
	REASON_STACK_DOUBTED, /* an earlier rule permits, but the stack could not show that it applies */
	REASON_NOT_DUE,       /* an earlier rule matches but for its `chance`, `nth` or `after` */
	REASON_MOVED,         /* the call no longer reaches what the rule's handler was shown */
	REASON_HIDDEN,        /* the rule tests what this spelling of the call does not show */
	REASON_NO_HOOK,
	REASON_LOOKUP,   /* the resolver has refused a name */
	REASON_ENDED,    /* an earlier rule matches but for its `until` */
	REASON_UNLISTED, /* no rule of a later layer matches, so `rule` is that layer's rule 0 */
};

/* A single policy is its own only layer. NULL past the last. */
static inline const struct policy_image *image_layer(const struct policy_image *image, uint32_t index)
{
	if (index >= image->layer_count)
		return index ? NULL : image;
	return (const struct policy_image *)((const char *)image + image->layers[index]);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `layer` is a name that the macro declares. */
#define FOR_EACH_LAYER(layer, image)                                                                                   \
	for (struct {                                                                                                  \
		     const struct policy_image *policy;                                                                \
		     uint32_t index;                                                                                   \
	     }(layer) = {0};                                                                                           \
	     ((layer).policy = image_layer(image, (layer).index)); (layer).index++)

static inline const void *image_section(const struct policy_image *image, enum section section)
{
	return (const char *)image + image->sections[section].offset;
}

static inline const struct rule *image_rule(const struct policy_image *image, uint32_t index)
{
	return (const struct rule *)image_section(image, SECTION_RULES) + index;
}

static inline const struct clause *image_clause(const struct policy_image *image, uint32_t index)
{
	return (const struct clause *)image_section(image, SECTION_CLAUSES) + index;
}

static inline const struct test *image_test(const struct policy_image *image, uint32_t index)
{
	return (const struct test *)image_section(image, SECTION_TESTS) + index;
}

/* NULL if the rule has no `chance`, `nth` or `after`. */
static inline const struct test *rule_timing(const struct policy_image *image, const struct rule *rule)
{
	const struct test *first = image_test(image, rule->conditions);

	return first->kind == TEST_TIMING ? first : NULL;
}

static inline const char *image_string(const struct policy_image *image, uint32_t offset)
{
	return (const char *)image_section(image, SECTION_STRINGS) + offset;
}

static inline struct verdict image_verdict(const struct policy_image *image, uint32_t rule, enum reason reason)
{
	return (struct verdict){image_rule(image, rule)->action, reason, rule, image_rule(image, rule)->result};
}

static inline bool action_permits(enum action action)
{
	return action >= ACTION_LOG;
}

/* Whether a whitelist permits this on the directories that lead to a permitted path: looking up, and entering. */
static inline bool is_on_the_way(enum operation_id operation, unsigned access)
{
	return access == ACCESS_LOOKUP || operation == OP_chdir || operation == OP_fchdir;
}

/* A @path group can only refuse a socket. A handler might permit the call, so it does not count as refusing. */
static inline bool action_refuses_socket(enum action action)
{
	return action < ACTION_HANDLER;
}

/* Whether the rule injects a fault. It refuses only some of the calls that it matches, and so protects nothing. */
static inline bool rule_is_fault(const struct policy_image *image, const struct rule *rule)
{
	return rule_timing(image, rule) && !action_permits(rule->action);
}

/*
 * Whether a clause from @path-read or its kin has a say in this access. Permitting a directory does not permit what
 * only an administrator does with one: to mount on it, say, would show any file there.
 */
static inline bool clause_governs(const struct policy_image *image, const struct clause *clause,
                                  enum operation_id operation, unsigned access)
{
	if (!(clause->access & access))
		return false;
	switch (operation) {
	case OP_mount:
	case OP_umount:
	case OP_pivot_root:
	case OP_chroot:
	case OP_swapon:
	case OP_swapoff:
	case OP_acct:
	case OP_quotactl:
		return !action_permits(image_rule(image, clause->rule)->action);
	default:
		return true;
	}
}

/* Visits the clauses of an operation and those of OP_ANY_PATH together, in their order. */
struct clause_walk {
	uint32_t own, any_path;
};

static inline struct clause_walk clause_walk_start(const struct policy_image *image, enum operation_id operation,
                                                   bool with_any_path)
{
	return (struct clause_walk){image->clauses[operation].first,
	                            with_any_path ? image->clauses[OP_ANY_PATH].first : 0};
}

/* NULL at the end. */
static inline const struct clause *clause_walk_next(const struct policy_image *image, struct clause_walk *walk)
{
	uint32_t *next = !walk->any_path || (walk->own && walk->own < walk->any_path) ? &walk->own : &walk->any_path;
	const struct clause *clause = *next ? image_clause(image, *next) : NULL;

	if (clause)
		*next = clause->next;
	return clause;
}
