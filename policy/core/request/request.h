/*
 * A system call, made ready to be judged: its operations, their fields, and copies of what its pointers point to.
 * A run and `detox explain` take the same steps: request_read(), request_resolve() and policy_judge().
 */
#pragma once

#include "base/arena.h"
#include "base/kernel.h"
#include "base/text.h"
#include "policy/core/paths/path.h"
#include "policy/core/tables/calls.h"

#include <linux/openat2.h>
#include <sys/socket.h>

/* What has to be copied from the program before a call can be judged. */
enum need {
	NEED_PATHS = 1,
	NEED_STRINGS = 2,
	NEED_ADDRESS = 4,
	NEED_ARGV = 8,
	NEED_STRUCTS = 16, /* fields that travel in memory: open_how, clone_args */
	NEED_ALL = 31,
};

/* One operation that the call performs. Most calls have one; the strictest verdict decides. */
struct act {
	uint16_t operation;
	uint16_t hidden; /* a bit for each field that this spelling has, but not where it can be read */
	/* Cut to the width that the kernel reads, and sign-extended if the field is signed. */
	uint64_t fields[OPERATION_FIELDS];
};

/* The call's usual operation, with the fields that its arguments give. It reads no memory. */
void act_fill(struct act *act, enum call_id call, const uint64_t *arguments);

#define HOST_NAME_SIZE 254

struct address {
	uint32_t length; /* 0 if the call names none */
	struct sockaddr_storage bytes;
	/* For records and tools. It is empty while a live call is judged, where the witness is asked instead. */
	struct {
		bool is_redirected;        /* as in struct witness */
		char host[HOST_NAME_SIZE]; /* the name that was looked up for it, or "" */
	} known;
};

/* Turns a wildcard destination into the loopback address that it was judged as, so that no later bind can change it. */
void address_use_loopback(struct address *address);

#define REQUEST_ACTS 3
#define REQUEST_STRINGS 2
#define REQUEST_STRING_SIZE 4096

/* A request is large, and a call touches few of its pages. Never clear or copy a whole one. */
struct request {
	const struct task *task;
	uint16_t call; /* enum call_id */
	uint64_t arguments[CALL_ARGUMENTS];
	unsigned needs; /* enum need: what was copied */

	unsigned act_count;
	struct act acts[REQUEST_ACTS];

	/* The structure that the call points to, if `has_struct`. */
	union {
		struct open_how how;   /* openat2's */
		struct msghdr message; /* sendmsg's, or sendmmsg's first; msg_name still points into the task */
		uint64_t words[11];    /* struct clone_args, struct xattr_args */
	};
	bool has_struct;
	uint8_t empty_argument; /* the path argument whose emptiness made the call an fstat, or NO_FIELD */

	struct address address;  /* a named unix socket's path is also paths[0] */
	const char *const *argv; /* from request_read_argv(), ending with NULL; or NULL */

	unsigned path_count;
	unsigned string_count;
	struct path paths[2];
	struct request_string {
		uint8_t field, argument;
		char bytes[REQUEST_STRING_SIZE];
	} strings[REQUEST_STRINGS];
};

/*
 * Fills the request and copies what `needs` asks for, and whatever else decides which operations the call performs.
 * 0, or the negative errno that the kernel would give the call; the request can then still be printed.
 */
MUST_CHECK int request_read(struct request *request, const struct task *task, enum call_id call,
                            const uint64_t *arguments, unsigned needs);

/* Limits for copying a vector of pointers: the free places before it, its greatest length, the free places after it. */
struct vector_room {
	size_t before, most, after;
};

/* Each #! line puts up to two words before an exec's arguments. */
#define ARGV_SPARE (2 * SCRIPT_DEPTH)

/*
 * Copies an exec's arguments into the arena, as many whole ones as fit but no more than `most`, and points `argv` at
 * them. ARGV_SPARE places are free before them, and one after their NULL. 0 if that was all of them; -ENOBUFS if not;
 * or the kernel's -EFAULT or -E2BIG.
 */
MUST_CHECK int request_read_argv(struct request *request, struct arena *arena, size_t most);

/* Copies only the pointers of such a vector, with free places before and after it. Its length, or an error as above. */
MUST_CHECK long task_read_vector(const struct task *task, struct arena *arena, uintptr_t from, struct vector_room room,
                                 const char ***vector);

/*
 * Points the call's arguments at the request's copies, so that the kernel reads what was judged. Not for sendmmsg,
 * whose later messages are unread, nor for argv.
 */
void request_use_copies(struct request *request, uint64_t arguments[CALL_ARGUMENTS]);
