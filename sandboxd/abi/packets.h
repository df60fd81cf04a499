/*
 * What a sandboxed thread and the supervisor tell each other.
 *
 * The whole sandbox shares one SOCK_SEQPACKET socket, the channel. A request is one packet on it: a header and any
 * number of parts. Its descriptors travel as SCM_RIGHTS, in the order of their parts. One of them is a new socket for
 * the reply, which is a packet too. The supervisor closes that socket last, so a caller that waits for the hang-up
 * knows that the supervisor no longer holds any of its files.
 *
 * The kernel attests the sender's process. All else in a request is only a claim.
 */
#pragma once

#include "policy/core/eval/eval.h"

#define PACKET_SIZE (160UL << 10)      /* a socket's usual buffer takes this much at once */
#define PACKET_DATA_SIZE (128UL << 10) /* of that, the most for the bytes of a send, or for a call's output */
#define PACKET_PARTS 2048
#define PACKET_DESCRIPTORS 253 /* the kernel's SCM_MAX_FD */

enum request_kind {
	REQUEST_CALL = 1, /* judge this call, and make it if it is permitted */
	REQUEST_NAME,     /* the name of descriptor LENT_SUBJECT, for a runtime that has given up /proc */
	REQUEST_REOPEN,   /* open the file of LENT_SUBJECT for reading, to load it or to read its symbols */
	REQUEST_NARROW,   /* exchange the token for one that may do less; arguments[0] is an enum narrowing */
	REQUEST_RECORD,   /* judge this call, and write its record; see record_claim.h */
	REQUEST_MESSAGE,  /* pass a message on to syslog */
	REQUEST_HINT,     /* count a hint, and print it; see hint.h */
	REQUEST_KIND, /* whether any process has reported a thing of the kind arguments[0], as this one is about to */
	REQUEST_BEQUEST,     /* pass this packet on to the coordinator of `detox mvx` */
	REQUEST_EMPTY_PARTS, /* of the code in LENT_SUBJECT whose offset and size are the first two arguments */
};

/* Smaller code is searched in less time than a request takes. */
#define SITE_CACHE_LEAST_CODE (768UL << 10)

enum narrowing {
	NARROW_ROOT,       /* LENT_SUBJECT has become the root directory, so ".." must never lead out of it */
	NARROW_RULESET,    /* LENT_SUBJECT is a Landlock ruleset that now applies */
	NARROW_NAMESPACES, /* the caller may be in other namespaces than the supervisor */
	NARROW_PHASE,      /* the triggers in arguments[1] have fired */
};

enum request_flag {
	/* The monitor in the process has permitted and recorded the call. Without this, only `allow` is carried out. */
	FLAG_JUDGED = 1,
	FLAG_IN_LOADER = 2,
	/* For a send: connect its socket to the address instead, so that the caller can send under its own name. */
	FLAG_ONLY_CONNECT = 4,
	FLAG_DATA_CUT = 8,    /* the send has more bytes than the packet holds */
	FLAG_IN_HANDLER = 16, /* a handler makes the call, so the rules that lead to handlers are passed over */
	FLAG_EXECUTES = 32,   /* for REQUEST_REOPEN: the file must also be one that the kernel would execute */
};

enum reply_kind {
	REPLY_RESULT = 1,  /* `result` is the call's. A new descriptor comes as a PART_DESCRIPTOR instead */
	REPLY_NOT_MADE,    /* the policy does not permit the call, or the request did not show that it does */
	REPLY_INTERRUPTED, /* the caller stopped waiting before the call had any effect */
};

struct packet_header {
	uint16_t kind;  /* enum request_kind, or enum reply_kind */
	uint16_t call;  /* enum call_id */
	uint32_t flags; /* enum request_flag */
	int32_t thread; /* the caller, as its own PID namespace numbers it */
	uint64_t arguments[CALL_ARGUMENTS];
	int64_t result;
};

enum part_kind {
	PART_MEMORY = 1, /* the caller's bytes at the address `key` */
	PART_ARGUMENT,   /* what argument number `key` points to, or an enum piece; in a reply, the call's output */
	PART_DESCRIPTOR, /* `key` is the caller's number for it, AT_FDCWD or an enum lent */
	PART_PROGRAM,    /* the resolved path of the caller's program, with its NUL */
	PART_ANSWER,     /* what the caller's witness said: `key` is from answer_key(), and the bytes a struct turn */
	PART_REPORT,     /* for a record or a message: `key` is an enum report_key */
	PART_KIND_COUNT,
};

/* The keys for what a struct msghdr points to, and for the words of an exec's argv. */
enum piece {
	PIECE_NAME = CALL_ARGUMENTS,
	PIECE_DATA,
	PIECE_CONTROL,
	PIECE_ARGV,
};

#define PIECE_ARGV_LIMIT 32

/* Descriptors that are no argument of the call. */
enum lent {
	LENT_REPLY = -1001,
	LENT_TOKEN = -1002, /* stands for what the caller has given up; see sandboxd/supervisor/tokens.h */
	LENT_ROOT = -1003,  /* sent only if the root may differ from the supervisor's */
	LENT_PROGRAM = -1004,
	LENT_SUBJECT = -1005,
};

/* The questions of struct witness that only the caller can answer. The first three are the enum relation. */
enum {
	QUESTION_TURN = RELATION_VIA + 1,
	QUESTION_HAS_MET,
};

/* An answer that is no turn is held in the turn's `ordinal`. */
static inline uint64_t answer_key(unsigned question, uint32_t subject)
{
	return (uint64_t)question << 32 | subject;
}

/* Its bytes follow, padded to a multiple of 16. */
struct part {
	uint32_t kind; /* enum part_kind */
	uint32_t size;
	uint64_t key;
};

/* A packet that is being written or read. */
struct packet {
	struct arena bytes; /* they start with the header */
	bool is_full;       /* a part did not fit */
	unsigned descriptor_count;
	int descriptors[PACKET_DESCRIPTORS];
};

static inline struct packet_header *packet_header(const struct packet *packet)
{
	return (struct packet_header *)packet->bytes.base;
}

static inline void *part_bytes(const struct part *part)
{
	return (void *)(part + 1);
}

/* Starts a packet in `size` bytes that are aligned to 16, and returns its header, which is zero but for the kind. */
struct packet_header *packet_start(struct packet *packet, void *memory, size_t size, unsigned kind);

/* Adds a part, with a copy of `bytes` unless that is NULL. Returns the part's bytes, or NULL if it does not fit. */
void *packet_add(struct packet *packet, enum part_kind kind, uint64_t key, const void *bytes, size_t size);
/* Takes back the part whose bytes packet_add() returned last. */
void packet_take_back(struct packet *packet, const void *bytes);
/* Adds a descriptor, unless the packet has one for that key. The packet does not own it. */
void packet_lend(struct packet *packet, int key, int fd);

/* Sends the packet, with flags as for sendmsg. 0 or a negative errno. */
MUST_CHECK int packet_send(const struct packet *packet, int socket, int flags);
/*
 * Receives a packet into `size` bytes that are aligned to 16. `sender` may be NULL; its PID is 0 if nothing came.
 * 0, a negative errno of recvmsg, -EPIPE at the end of the stream, -EMFILE if a descriptor was dropped, or -EBADMSG.
 * Whatever the result, the caller owns `descriptors`. After a failure the packet has no parts, except after -EMFILE.
 */
MUST_CHECK int packet_receive(struct packet *packet, void *memory, size_t size, int socket, int flags,
                              struct ucred *sender);
/* Whether the bytes are a header and whole parts of known kinds. The functions below need that. */
bool packet_is_sound(const struct packet *packet);

/* The part after this one, or the first for NULL; NULL at the end. */
struct part *packet_next(const struct packet *packet, const struct part *part);
/* The first part of this kind and key, or NULL. */
struct part *packet_find(const struct packet *packet, enum part_kind kind, uint64_t key);
/* That part as a string, or NULL if it is missing or does not end with a NUL. */
const char *packet_string(const struct packet *packet, enum part_kind kind, uint64_t key);
/* The descriptor for this key, or -EBADF. */
int packet_descriptor(const struct packet *packet, int key);
/* Closes the descriptors of a packet that was received, all but `spared`. */
void packet_close(struct packet *packet, int spared);

/* The bytes that argument `index` of a delegated call points to, unless that is a string or a message; or SIZE_MAX. */
size_t argument_size(enum call_id call, unsigned index, const uint64_t arguments[CALL_ARGUMENTS]);
