/*
 * A draft turns the calls that a policy refuses into statements to add to it, for `detox learn` and `detox suggest`.
 *
 * It goes from the general to the particular: includes, files that are written, run and read, and then the rest. After
 * each step the text so far is compiled and the calls are judged again. So only what is still refused gets a rule, and
 * the evaluator itself confirms that the result works.
 */
#pragma once

#include "policy/tools/authoring/log_record.h"

/* The sections of a drafted policy, in the order in which they are written. */
enum topic {
	TOPIC_OVERRIDES,
	TOPIC_CAPABILITIES,
	TOPIC_INCLUDES,
	TOPIC_READ,
	TOPIC_WRITE,
	TOPIC_EXEC,
	TOPIC_LOOKUP,
	TOPIC_NETWORK,
	TOPIC_CALLS,
	TOPIC_NOTES,
	TOPIC_COUNT,
};

/* One thing to allow. Grants that differ only in their item are joined into one statement. */
struct drafted_grant {
	enum topic topic;
	const char *head; /* "@path-read(" or "ioctl(*, "; "" in a list of calls; NULL if the item is a statement */
	const char *item;
	const char *review; /* why a person should look at it, or NULL */
	const char *until;  /* the trigger that ends it, or NULL */
};

/* --ro or --rw. */
struct given_folder {
	const char *path; /* resolved */
	bool is_writable, is_file;
};

struct statement_text {
	enum topic topic;
	const char *text, *review;
};

/* What the run shows of a daemon. See service.c. */
struct service {
	bool is_daemon; /* it serves at a fixed address, or tells a service manager that it is ready */
	bool has_accepted, has_become_ready, catches_reload, watches_files;
	struct vector processes; /* of struct process */
	struct trie by_pid;      /* their places there, from 1 */
	struct trie users;       /* as whom they run */
	unsigned user_count;
	const char *trigger; /* what ends the rights that only the start needs; or NULL */
};

struct draft {
	struct workspace workspace;
	const struct policy_input *input;
	const char *original; /* the policy's text */
	const char *new_file; /* where the policy is about to appear, resolved; or NULL */
	struct compiler *compiler;
	bool trusts_log; /* there is no policy, so the log's own verdicts say what is refused */
	bool overrides;  /* also allow what a rule refuses on purpose */

	/* Only for `detox learn`. */
	bool is_learning;            /* it drafts for later runs too, from records that show the capabilities in use */
	bool is_new;                 /* the audit has watched for `accept` and `ready`, so rules may be ended by them */
	char *const *argv;           /* of the run */
	struct vector given_folders; /* of struct given_folder */

	struct vector needs;               /* of struct resolved_call pointers: the calls that are still refused */
	struct vector grants;              /* of struct drafted_grant */
	struct vector deliberate_refusals; /* of strings: calls that a rule refuses on purpose, each with that rule */
	struct trie seen;

	/* What the program was seen to do, from which the names that differ between runs are found. */
	struct trie pids, made;
	struct trie templates; /* by PID: what the arguments would mean to mktemp(1) */
	struct trie listed;    /* directories */
	struct trie replaced;  /* names that it removes, or looks for and does not find */
	uint8_t bound_ports[(UINT16_MAX + 1) / 8];
	bool binds, binds_nameless, changes_user;
	struct vector made_names;
	struct trie pid_parts; /* by a name that it makes: where that holds the maker's PID; see observations.h */
	struct vector texts;   /* the paths of the programs and other files that it reads, in which fixed names stand */
	struct trie used;      /* by path: the kinds of access that it has had */
	const char *program;   /* the first that it runs, or else the last that listens */
	bool has_used[OP_COUNT];
	uint64_t capabilities;         /* that a call has failed without */
	uint16_t capability_users[64]; /* for each, the first such operation */
	struct service service;
	bool was_refused_a_name; /* and not only in an audit */
	bool names_hosts;        /* a grant has host() */
	bool makes_code;         /* guard exec refused something */
};

/* Compiles the original, and prints its errors. Every function may jump to workspace.exhausted. */
MUST_CHECK bool draft_start(struct draft *draft);
void draft_add(struct draft *draft, const struct log_record *record);
/* Leaves in `needs` the calls that it found no rule for. Returns false, with a message, if the result does not compile.
 */
MUST_CHECK bool draft_finish(struct draft *draft);

/* draft_text.c: the statements, ending with one whose text is NULL; and the same as a commented policy. */
const struct statement_text *draft_statements(struct draft *draft);
const char *draft_text(struct draft *draft);

/* The call as a person reads it. */
const char *draft_describe(struct draft *draft, const struct resolved_call *call);

static inline const struct resolved_call *draft_need(const struct draft *draft, size_t index)
{
	return ((const struct resolved_call *const *)draft->needs.items)[index];
}
