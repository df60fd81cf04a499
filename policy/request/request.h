/*
 * A system call, made ready to be judged: its operations, their fields, and copies of what its pointers point to.
 * A run and `detox explain` both go request_read(), request_resolve(), policy_judge().
 */
#pragma once

#include "base/text.h"
#include "policy/paths/path.h"
#include "policy/tables/calls.h"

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

struct address {
	uint32_t length; /* 0 if the call names none */
	struct sockaddr_storage bytes;
};

/* Turns a wildcard destination into the loopback address that it was judged as, so that no later bind can change it. */
void address_use_loopback(struct address *address);

#define REQUEST_ACTS 3
#define REQUEST_STRINGS 2
#define REQUEST_STRING_SIZE 4096

/* Large, and mostly untouched: never clear or copy one whole. */
struct request {
	uint16_t call; /* enum call_id */
	uint64_t arguments[CALL_ARGUMENTS];
	unsigned needs; /* what was copied */

	unsigned act_count;
	struct act acts[REQUEST_ACTS];

	/* The structure that the call points to, if `has_struct`. */
	union {
		struct open_how how;   /* openat2's */
		struct msghdr message; /* sendmsg's, or sendmmsg's first; msg_name is still the program's */
		uint64_t words[11];    /* struct clone_args, struct xattr_args */
	};
	bool has_struct;
	uint8_t empty_argument; /* the path that was found empty and so made the call an fstat, or NO_FIELD */

	struct address address;  /* a named unix socket's path is also paths[0] */
	const char *const *argv; /* a copy that the caller of request_read() supplies, ending with NULL; or NULL */

	unsigned path_count;
	unsigned string_count;
	struct path paths[2];
	struct request_string {
		uint8_t field, argument;
		char bytes[REQUEST_STRING_SIZE];
	} strings[REQUEST_STRINGS];
};

/* The memory of the program that makes the call. The runtime defines these, and the hosted side has plain ones. */
MUST_CHECK int program_read(void *to, uintptr_t from, size_t size);         /* 0 or -EFAULT */
MUST_CHECK long program_read_string(char *to, uintptr_t from, size_t size); /* the length, -EFAULT or -ENAMETOOLONG */

/*
 * Fills the request and copies what `needs` asks for, and whatever else decides which operations the call performs.
 * 0, or the negative errno that the kernel would give the call; the request can then still be printed.
 */
MUST_CHECK int request_read(struct request *request, enum call_id call, const uint64_t *arguments, unsigned needs);

/*
 * Points the call's arguments at the request's copies, so that the kernel reads what was judged. Not for sendmmsg,
 * whose later messages are unread, nor for argv.
 */
void request_use_copies(struct request *request, uint64_t arguments[CALL_ARGUMENTS]);

/* Writes the call as a person reads it: openat("/etc/shadow", O_RDONLY). */
void request_print(struct text *text, const struct request *request);

/* Writes the narrowest sensible rule that allows one act of a resolved request: open("/etc/shadow", readonly):allow. */
void request_suggest(struct text *text, const struct request *request, const struct act *act);
