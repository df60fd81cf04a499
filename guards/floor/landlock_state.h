/*
 * The state of a Landlock ruleset while it is built, and the functions that share it. Private to the floor.
 *
 * A path here has no final slash, so the root's is empty. An "access" is one row of the table in file_rights.c: one
 * way to use a file, such as an open for writing or an unlink. A set of accesses has a bit for each row.
 */
#pragma once

#include "guards/floor/floor_state.h"
#include "guards/floor/landlock.h"
#include "policy/core/eval/pattern.h"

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
	/* To connect or send to a unix socket. It is in none of the sets below, and in no region's `rights`. */
	FILE_RESOLVE_UNIX = 1 << 16,

	/* Two are left out: executing, since a readable file can be mapped, and ioctl, since no rule on it has a path.
	 */
	FILE_RIGHTS = (FILE_TRUNCATE << 1) - FILE_WRITE,
	/* The rights that a rule on a single file can have. */
	FILE_CONTENTS = FILE_READ | FILE_WRITE | FILE_TRUNCATE,
	/* Those that are checked on the directory that holds a name. */
	FILE_NAMES = FILE_RIGHTS & ~(FILE_CONTENTS | FILE_LIST),
	/* Those that, on a directory, reach the files that are already in it. */
	FILE_EXISTING = FILE_CONTENTS | FILE_REMOVE | FILE_REMOVE_DIRECTORY,
};

enum {
	PORT_BIND = 1,
	PORT_CONNECT = 2,
	PORT_BIND_UDP = 4,    /* port 0 is always granted, for the automatic bind of an unbound socket */
	PORT_CONNECT_UDP = 8, /* also to send to an address */

	PORTS_TCP = PORT_BIND | PORT_CONNECT,
	PORTS_UDP = PORT_BIND_UDP | PORT_CONNECT_UDP,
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
	ABI_AUDIT = 7,
	ABI_SOCKET_PATHS = 9,
	ABI_UDP_PORTS = 10,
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

/* Whether FILE_RESOLVE_UNIX is wanted, or else why not. */
enum socket_paths {
	SOCKET_PATHS_CONFINED,
	SOCKET_PATHS_ANYWHERE,     /* the policy permits sockets that are not confined to any directory */
	SOCKET_PATHS_ANY_ROOT,     /* it permits a chroot to any directory, whose /dev/log the runtime must reach */
	SOCKET_PATHS_WOULD_REFUSE, /* to restrict them would refuse mounts, moves or tracing that the policy permits */
};

/* A file, or a directory with all below it, on which rights were granted for one clause. */
struct region {
	char *path; /* free of symbolic links after regions_resolve() */
	size_t length;
	uint32_t clause; /* 0 if no clause asked for it */
	uint16_t rights;
	bool is_tree;
	bool is_exact;       /* the clause's pattern matches every path in it */
	bool is_fallback;    /* a directory, granted under a strict floor for a path that could not be granted itself */
	bool holds_the_file; /* of a fallback: that path is an existing file in the directory */
};

struct landlock {
	struct floor *floor;
	int abi; /* 0 if it was not needed */
	int ruleset, error;
	struct restrictions wanted, held; /* what the policy restricts, and what of that this kernel can */

	struct clause_grant {
		uint16_t rights;           /* that the clause permits somewhere, or refuses */
		uint16_t accesses;         /* that it permits wherever its key matches, or that it may refuse */
		uint8_t fit;               /* enum fit */
		bool grants_removal_above; /* so that its directory itself can be removed */
		uint32_t next_refusal;     /* the next refusing clause that has accesses */
		/* What refusal_exposure() found. */
		bool is_compared;
		uint16_t exposed;
		char *why_exposed;
	} * clauses;
	void *granted; /* a tsearch() tree of what has been granted, by path */
	struct region *regions;
	size_t region_count, region_capacity;
	bool names_descriptors, misses_paths, misses_queues;
	uint64_t ports[2][(UINT16_MAX + 1) / 64]; /* to bind, and to connect to; the same for TCP and UDP */
	bool spares_udp_destinations; /* PORT_CONNECT_UDP would refuse an IPv4 address on a permitted IPv6 socket */

	enum socket_paths socket_paths;
	uint32_t any_socket_clause; /* that causes SOCKET_PATHS_ANYWHERE or SOCKET_PATHS_ANY_ROOT; 0 for the mode */
	/*
	 * If FILE_RESOLVE_UNIX is held: the resolved directories below which sockets can be reached. Each has the
	 * clause that caused it: on connect, on chroot, or one that lets files move. It is 0 for
	 * landlock_grant_socket().
	 */
	struct region *socket_directories;
	size_t socket_directory_count;
};

/* Whether opening, making or removing files is restricted. `held.files` may also be for sockets alone. */
static inline bool holds_files(const struct landlock *landlock)
{
	return landlock->held.files & FILE_RIGHTS & ~(uint64_t)FILE_REFER;
}

/* landlock.c */
void ruleset_add_file(struct landlock *landlock, int fd, unsigned rights);
void ruleset_add_port(struct landlock *landlock, unsigned right, unsigned port);

/* file_rights.c: fills in `clauses`, and returns the rights that the policy does not give everywhere. */
unsigned rights_restricted(struct landlock *landlock);
/* Whether a chain of tests confines the field to what its patterns match. */
bool tests_bound_path(const struct policy_image *policy, uint32_t chain, uint8_t field);

/* Whether the pattern matches every path. */
bool has_every_path(const struct policy_image *policy, const struct pattern *pattern);
/* The accesses that an operation can make. */
unsigned accesses_of(enum operation_id operation);
/* The accesses that one of `rights` helps to make, at a path where Landlock gives `all_rights` in total. */
unsigned accesses_helped_by(unsigned rights, unsigned all_rights);
/* The rights that Landlock asks of an open with these flags. */
unsigned rights_of_open(uint64_t flags);

/* regions.c */
bool path_is_within(struct bytes path, const char *directory);
/* The path as a string, which is written to `name` unless it is the root. */
const char *path_as_string(struct bytes path, char name[PATH_MAX]);
void region_add(struct landlock *landlock, struct bytes path, struct region region);
void regions_resolve(struct landlock *landlock);
void regions_free(struct landlock *landlock);
bool region_contains(const struct region *region, struct bytes path);
/* All that Landlock permits at a resolved path, by a grant or by not restricting it. */
unsigned regions_rights_at(const struct landlock *landlock, struct bytes path);
/* Whether a fallback directory holds other files, which only the fallback lays open. */
bool region_exposes_neighbours(const struct landlock *landlock, const struct region *region);

static inline struct bytes region_path(const struct region *region)
{
	return (struct bytes){region->path, region->length};
}

/* granted_rights.c */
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

/* grant_paths.c */
void grant_paths(struct landlock *landlock);
/* Whether the pattern is a directory with all below it. */
bool pattern_is_tree(const struct policy_image *policy, const struct pattern *pattern);

/* socket_paths.c: fills `socket_directories` with those that the rules name. `wanted.files` must be known. */
enum socket_paths socket_paths_restricted(struct landlock *landlock);

/* socket_grants.c */
void socket_directory_add(struct landlock *landlock, struct bytes path, uint32_t clause);
/* Keeps only the first `count`. */
void socket_directories_cut(struct landlock *landlock, size_t count);
/* Grants the directories that the rules name, and lists what was granted in their place. After grant_paths(). */
void sockets_grant(struct landlock *landlock);
/* If FILE_RESOLVE_UNIX is held: the grant that reaches a resolved path, or NULL if Landlock refuses a socket there. */
const struct region *socket_directory_of(const struct landlock *landlock, struct bytes path);

/* limitations.c: whether seccomp passes some call of the operation. */
bool may_make(const struct floor *floor, enum operation_id operation);

/* exposed_refusals.c */
/* Fills in the clause's `exposed`, the accesses that it refuses and that Landlock may permit, and `why_exposed`. */
const struct clause_grant *refusal_exposure(const struct landlock *landlock, const struct clause *refusal);
/* Whether a rule of the policy may refuse one of these accesses below the directory. */
bool may_refuse_below(const struct landlock *landlock, struct bytes directory, unsigned accesses);

/* ports_and_scopes.c */
/* Whether the clause holds for every spelling of its operation, and every caller. */
bool clause_always_applies(const struct policy_image *policy, const struct clause *clause);
/* Whether a refusing clause is a not(...) and nothing else, and so as good as a list of what is permitted. */
bool refuses_all_but(const struct policy_image *policy, const struct clause *clause);
bool refuses_all(const struct policy_image *policy, const struct clause *clause);
void network_restricted(struct landlock *landlock);
void network_grant(struct landlock *landlock);
