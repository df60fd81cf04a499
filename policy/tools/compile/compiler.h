/*
 * The compiler gives a syntax tree its meaning, and builds the policy image of policy/core/eval/image.h.
 *
 * A rule becomes clauses, one for each pair of an operation and a path pattern, and each clause has a chain of tests on
 * the arguments. This header has the state that the steps share, and names the file of each step. load.c runs them in
 * order.
 */
#pragma once

#include "policy/core/eval/image.h"
#include "policy/core/eval/pattern.h"
#include "policy/tools/compile/load.h"
#include "policy/tools/syntax/diagnostics.h"
#include "policy/tools/syntax/tree.h"
#include "policy/tools/syntax/trie.h"

/* Limits on what takes time to compile, so that a policy within the limits on size cannot take for ever. */
#define CLAUSE_LIMIT 1000000
#define PATTERN_LIMIT 200000
#define GROUP_LIMIT 100000
#define INCLUDE_LIMIT 10000

/* If a setting is stated twice, the statement with the lower `depth`, the one nearer to the command line, holds. */
struct setting {
	const struct statement *statement; /* NULL if it was never stated */
	unsigned depth;
	int64_t value, result;
};

/* A summary of the clauses that one operation has so far. */
struct tally {
	uint32_t closed_by, closed_by_group; /* rules that match every remaining call, by name or by group */
	bool tests_path, tests_place;        /* tests_place: some clause tests a path or an address */
	bool refuses;
};

/* What a rule of the image came from. */
struct written_rule {
	const struct statement *statement;
	uint32_t shadowed_by;       /* a rule that made some of its clauses needless */
	bool is_shadowed;           /* it refuses, and a warning has said that an earlier rule permits first */
	const struct term *include; /* the include that brought it in, if that is <no-network> or <escapes> */
};

/* The directory in which the last `count` names of patterns were looked up. */
struct busy_directory {
	struct bytes path;
	unsigned count;
	bool is_open;
	int fd;
};

struct compiler {
	struct workspace workspace;
	const struct policy_input *input;
	bool for_syntax, is_fragment;
	bool wants_advice; /* every warning, and not only those that a run prints */

	struct statement *statements; /* of the policy's own file */
	struct vector written_rules;
	struct vector refusals;      /* of struct refusal, if warnings are wanted */
	struct vector pattern_terms; /* likewise: for each test, the refusing pattern whose file it names, or NULL */
	struct vector expectations;
	struct policy_image *image;
	size_t image_size;

	struct setting mode, unlisted, base, report, guards[GUARD_COUNT];
	/* The policy's own; the first in an included file; and the first there that differs from that. */
	struct setting floor, included_floor, rival_floor;
	const struct statement *capabilities;
	uint64_t kept_capabilities;
	struct vector environment;
	bool filters_environment;
	/* Each has a bit for each enum private_folder. `taken_as_given`: its variable was used while it was not
	 * private. */
	unsigned private_folders, taken_as_given;
	const char *private_parent;
	const struct source *source;         /* of the policy's own file */
	struct trie included;                /* a file's identity, to an enum inclusion */
	unsigned patterns, groups, includes; /* how many so far */
	unsigned open_includes;              /* how many are being compiled, one within another */
	bool includes_escapes, refuses_places;
	bool tests_types, names_hosts, permits_hosts, uses_resolver;

	/* The image's sections. */
	struct vector rules, clauses, tests, tails, strings, places, guarded, leading_regexes, serialized_regexes;
	struct vector handlers, handler_bytes, hooks;
	struct trie index;

	struct vector handler_objects;
	struct trie handler_identities, handler_keys; /* to indexes in `handler_objects` and `handlers`, from 1 */

	struct vector regexes; /* of pcre2_code pointers */
	size_t regex_bytes;
	uint32_t counter_count; /* with those of the layers beneath, as are the triggers */
	uint32_t trigger_count;
	const char *triggers[TRIGGER_LIMIT];
	struct vector trigger_clauses;

	/* For several policies: the compiler of each, and in each of those the one before it. See layers.c. */
	struct compiler *layers[LAYER_LIMIT];
	struct policy_input *layer_inputs;
	const struct compiler *beneath;
	struct trie file_names, place_names;
	struct trie user_names;      /* to their numbers, plus 1 */
	struct trie directory_names; /* to indexes in `directories`, from 1 */
	struct vector directories;
	struct busy_directory busy;
	const char *working_directory;
	struct tally tallies[OP_COUNT];

	/* About the rule that is being compiled. */
	enum origin origin;
	const struct term *include;  /* as in struct written_rule */
	enum operation_id operation; /* whose arguments are being compiled */
	bool permits;
	bool protects;   /* it refuses whenever it matches: it is no handler's rule, and injects no fault */
	bool negated;    /* within not(...) */
	bool is_trigger; /* its clauses are those of a call after `until` */
	unsigned needs;
};

enum compile_option {
	COMPILE_WARNINGS = 1,
	COMPILE_FOR_SYNTAX = 2, /* only the tree is wanted, so variables, users and the mode may be missing */
	COMPILE_FOR_RUN = 4,    /* only the warnings that a refusal does not protect what it names */
	COMPILE_FRAGMENT = 8,   /* the file is meant to be included, and need not state a mode */
};

/* Gathers diagnostics without printing them. `image` is NULL if any is an error. NULL if there is no memory at all. */
struct compiler *compile(const struct policy_input *input, unsigned options);
/* The same for a file that has been read already. input->file is its name. */
struct compiler *compile_bytes(const struct policy_input *input, unsigned options, const char *bytes, size_t length);
void compiler_free(struct compiler **compiler);

/* The compiler of one policy among several; a single policy's is its own only layer. NULL past the last. */
static inline const struct compiler *compiler_layer(const struct compiler *compiler, unsigned index)
{
	return !compiler->layers[0] ? (index ? NULL : compiler) : index < LAYER_LIMIT ? compiler->layers[index] : NULL;
}

static inline struct test *test_at(const struct compiler *compiler, uint32_t index)
{
	return (struct test *)compiler->tests.items + index;
}

static inline uint32_t add_test(struct compiler *compiler, struct test test)
{
	*VECTOR_ADD(&compiler->workspace, &compiler->tests, struct test) = test;
	return compiler->tests.count - 1;
}

static inline uint32_t add_string(struct compiler *compiler, const char *bytes, size_t length)
{
	return vector_add_bytes(&compiler->workspace, &compiler->strings, bytes, length);
}

/* A chain of tests under construction. Test 0 stands for one that always holds. */
struct chain {
	uint32_t first, last;
};

static inline void chain_add(struct compiler *compiler, struct chain *chain, uint32_t test)
{
	if (!test)
		return;
	*(chain->last ? &test_at(compiler, chain->last)->next : &chain->first) = test;
	chain->last = test;
}

/* One test for a chain: TEST_ALL, TEST_ANY or TEST_NOT. */
static inline uint32_t chain_close(struct compiler *compiler, struct chain chain, enum test_kind kind)
{
	if (chain.first == chain.last && kind != TEST_NOT)
		return chain.first;
	return add_test(compiler, (struct test){.kind = kind, .operand = chain.first});
}

#define ERROR(compiler, where, ...) error_at(&(compiler)->workspace, (where)->location, __VA_ARGS__)
/* A warning that a run prints too. */
#define WARN_ALWAYS(compiler, location, ...) warning_at(&(compiler)->workspace, location, __VA_ARGS__)
/* A warning that only `check` prints, unless `voids_refusal` says that the mistake makes a refusal protect nothing. */
#define WARN_OF_MISTAKE(compiler, voids_refusal, where, ...)                                                           \
	((voids_refusal) || (compiler)->wants_advice ? WARN_ALWAYS(compiler, (where)->location, __VA_ARGS__) : (void)0)
#define WARN(compiler, where, ...) WARN_OF_MISTAKE(compiler, false, where, __VA_ARGS__)

/* Counts one more of something, and halts if that is too many. */
static inline bool within_limit(struct compiler *compiler, const struct term *term, unsigned *count, unsigned limit,
                                const char *what)
{
	if (!term->location.source->shipped && ++*count > limit)
		limit_at(&compiler->workspace, term->location, "the policy has more than %u %s", limit, what);
	return !compiler->workspace.halted;
}

/* load.c: compiles input->file alone, as the policy that follows `beneath`, which may be NULL. */
struct compiler *compile_layer(const struct policy_input *input, unsigned options, const struct compiler *beneath);
/* layers.c: compiles input->bases and input->file into one image. */
struct compiler *compile_layers(const struct policy_input *input, unsigned options);

/* statements.c */
void compile_statements(struct compiler *compiler, struct statement *statements, unsigned depth);
/* Parses and compiles a file's text. `source` may be NULL, after an error. */
struct statement *compile_source(struct compiler *compiler, const struct source *source, unsigned depth);
struct statement *compile_file(struct compiler *compiler, const char *name, const struct term *asker, unsigned depth);
void compile_shipped(struct compiler *compiler, const char *name, enum origin origin);

/* settings.c */
void compile_setting(struct compiler *compiler, const struct statement *statement, unsigned depth);
/* Checks them against each other, and fills in those that were not stated. */
struct policy_settings settle_settings(struct compiler *compiler);

/* environment.c */
void compile_environment(struct compiler *compiler, const struct statement *statement, unsigned depth);
/* Returns policy_settings' `environment`. */
uint32_t settle_environment(struct compiler *compiler);

/* variables.c */
/* NULL if it is not set. */
const char *variable_value(struct compiler *compiler, const char *name);
/* Takes note of a `private` statement's folders, before the statements around it are compiled. */
void foresee_private(struct compiler *compiler, const struct statement *statement);
const char *private_parent(struct compiler *compiler);
/* The rule that permits the use of the private folders, or NULL. */
const char *private_rule(struct compiler *compiler);

/* actions.c and rules.c */
void compile_rule(struct compiler *compiler, const struct statement *statement);
/* Adds the clauses of one call or group, as the trigger of this number. */
void compile_trigger_call(struct compiler *compiler, const struct statement *rule, struct term *call, uint32_t trigger);
/* Only the action and the result are set. */
struct verdict compile_action(struct compiler *compiler, struct term *term);

/* handlers.c */
/* Returns the handler's number. */
uint32_t compile_handler(struct compiler *compiler, struct term *term);
/* A handler's rule must not match a call that the handler has already seen. Adds that test to the rule's conditions. */
uint32_t unless_handled(struct compiler *compiler, struct verdict verdict, uint32_t conditions);
/* In a whitelist, a handler's rule also permits its calls: it is repeated as an allow after all the other rules. */
void permit_handled(struct compiler *compiler);

/* hooks.c */
bool is_hook(const struct statement *rule);
/* Gives a hooked function's OBJECT and SYMBOL, or a NULL object for rdtsc. Returns false after an error. */
bool hook_subject(struct compiler *compiler, const struct statement *rule, char **object, const char **symbol);
void compile_hook(struct compiler *compiler, const struct statement *rule, uint32_t number);

/* callers.c: a chain of tests. */
uint32_t compile_conditions(struct compiler *compiler, const struct term *conditions);
/* "OBJECT:SYMBOL" or "OBJECT+0xOFFSET": cuts the string down to its OBJECT. */
struct place split_place(char *string);
uint32_t compile_place_number(struct compiler *compiler, struct term *term);
bool compile_user(struct compiler *compiler, struct term *term, uint32_t *user);

/* until.c: puts the tests for a rule's `until` before its other conditions. */
uint32_t compile_until(struct compiler *compiler, const struct statement *rule, uint32_t conditions);
/* The set of the triggers that a written call names with `after`. It reports any that the policy lacks. */
unsigned triggers_written(struct compiler *compiler, const struct term *conditions);

/* library_directories.c: a rule that lets the loader read the library directories. */
const char *library_rule(struct compiler *compiler);

/* regexes.c */
uint32_t compile_regex(struct compiler *compiler, struct term *term, struct test test);
void serialize_regexes(struct compiler *compiler);
void free_regexes(struct compiler *compiler);

/* assemble.c, plans.c and warnings/warnings.c: the last three steps. */
void assemble_image(struct compiler *compiler, struct policy_settings settings);
/* Gives the image a new size, within the budget. */
void resize_image(struct compiler *compiler, size_t size);
void plan_calls(struct policy_image *image);
void lint_rules(struct compiler *compiler);
