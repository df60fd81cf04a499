/* A Landlock ruleset in the making. Private to the floor. */
#pragma once

#include "guards/floor/floor_state.h"
#include "guards/floor/landlock.h"
#include "policy/eval/pattern.h"

/* The kernel's numbers; the oldest headers that we build with lack half of them. */
enum {
	FILE_WRITE = 1 << 1,
	FILE_READ = 1 << 2,
	FILE_LIST = 1 << 3,
	FILE_REMOVE_DIRECTORY = 1 << 4,
	FILE_REMOVE = 1 << 5,
	FILE_MAKE_CHARACTER = 1 << 6,
	FILE_MAKE_DIRECTORY = 1 << 7,
	FILE_MAKE_REGULAR = 1 << 8,
	FILE_MAKE_SOCKET = 1 << 9,
	FILE_MAKE_PIPE = 1 << 10,
	FILE_MAKE_BLOCK = 1 << 11,
	FILE_MAKE_LINK = 1 << 12,
	FILE_REFER = 1 << 13,
	FILE_TRUNCATE = 1 << 14,

	/* Not executing, as what can be read can be mapped; nor ioctl on devices, on which no rule has a path. */
	FILE_RIGHTS = (FILE_TRUNCATE << 1) - FILE_WRITE,
	/* The rights that a rule on a single file can have. */
	FILE_CONTENTS = FILE_READ | FILE_WRITE | FILE_TRUNCATE,
	/* Those that are checked on the directory that holds a name. */
	FILE_NAMES = FILE_RIGHTS & ~(FILE_CONTENTS | FILE_LIST),
};

enum {
	PORT_BIND = 1,
	PORT_CONNECT = 2,
};

enum {
	SCOPE_ABSTRACT_SOCKETS = 1,
	SCOPE_SIGNALS = 2,
};

/* The version that brought each. */
enum {
	ABI_REFER = 2,
	ABI_TRUNCATE = 3,
	ABI_PORTS = 4,
	ABI_SCOPES = 6,
};

/* struct landlock_ruleset_attr */
struct restrictions {
	uint64_t files, ports, scopes;
};

/* How a clause's paths were granted; a later one is wider. */
enum fit {
	FIT_EXACT,
	FIT_DIRECTORY, /* by a directory above */
	FIT_ANYWHERE,
};

struct landlock {
	struct floor *floor;
	int abi; /* 0 if it was not needed */
	int ruleset, error;
	struct restrictions wanted, held; /* what the policy restricts, and what of that this kernel can */

	struct clause_grant {
		uint16_t rights;                    /* that the clause permits somewhere, or refuses */
		uint8_t fit;                        /* enum fit */
		bool is_compared, is_granted_later; /* what exposed_refusals.c remembers */
	} * clauses;
	void *granted; /* a tsearch() tree of what has been granted, by path */
	bool names_descriptors, misses_paths, misses_queues;
	uint64_t ports[2][(UINT16_MAX + 1) / 64]; /* to bind, and to connect to */
};

/* landlock.c */
void ruleset_add_file(struct landlock *landlock, int fd, unsigned rights);
void ruleset_add_port(struct landlock *landlock, unsigned right, unsigned port);

/* file_rights.c: fills in `clauses`, and returns the rights that the policy does not give everywhere. */
unsigned rights_restricted(struct landlock *landlock);
/* Whether a chain of tests confines the field to what its patterns match. */
bool tests_bound_path(const struct policy_image *policy, uint32_t chain, uint8_t field);

/* granted_rights.c */
/* A path without a final slash, so the root's is empty. */
struct granted {
	struct bytes path;
	unsigned rights;
	bool is_missing;
};

/* NULL if the path has not come up. */
struct granted *granted_find(const struct landlock *landlock, struct bytes path);
/* The path lies in the policy's image, or is a constant. */
void granted_remember(struct landlock *landlock, struct granted added);
void granted_free(struct landlock *landlock);
/* The rights that rules on this path and on the directories above it give. */
unsigned granted_rights_at(const struct landlock *landlock, const char *start, size_t length);
struct bytes path_above(struct bytes path);

/* grant_paths.c */
void grant_paths(struct landlock *landlock);
/* Whether it is a directory with all below it. */
bool pattern_is_tree(const struct policy_image *policy, const struct pattern *pattern);

/* exposed_refusals.c: whether a later clause may permit contents that this one refuses. */
bool is_granted_later(const struct landlock *landlock, const struct clause *refusal);

/* ports_and_scopes.c */
/* Whether a refusing clause is a not(...) and nothing else, and so as good as a list of what is permitted. */
bool refuses_all_but(const struct policy_image *policy, const struct clause *clause);
bool refuses_all(const struct policy_image *policy, const struct clause *clause);
void network_restricted(struct landlock *landlock);
void network_grant(struct landlock *landlock);
