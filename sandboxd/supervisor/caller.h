/* One request, and the thread that has sent it. Each worker has one of these, and uses it again for each request. */
#pragma once

#include "sandboxd/abi/packets.h"
#include "sandboxd/supervisor/state.h"
#include "sandboxd/supervisor/tokens.h"
#include "sandboxd/supervisor/watch.h"

struct caller {
	/* Its memory is the packet's parts, and its descriptors are those that it has lent. */
	struct task task;
	/* It gives the answers that the caller claims, and notes a question that the caller has not answered. */
	struct witness witness;
	bool lacks_answer;

	int worker;          /* its thread's ID */
	struct ucred sender; /* from the kernel */
	struct token *token;
	struct identity identity;
	struct namespaces namespaces;
	struct watch watch;
	int root; /* or AT_FDCWD for the supervisor's */
	size_t root_length;

	/* For a call that is to be made, whose arguments point to the supervisor's own memory: what they may read. */
	struct iovec regions[2 * CALL_ARGUMENTS];
	unsigned region_count;

	/* The reply's descriptor is closed once it is sent. A reply starts as REPLY_NOT_MADE. */
	struct packet request, reply;

	char root_name[PATH_MAX];
	_Alignas(16) char request_memory[PACKET_SIZE], reply_memory[PACKET_SIZE], output[PACKET_DATA_SIZE];
	_Alignas(16) char child_stack[THREAD_STACK];
};

static inline const struct packet_header *caller_header(const struct caller *caller)
{
	return packet_header(&caller->request);
}

/* serve.c: takes a received request to its reply. `error` is that of packet_receive(). */
void serve(struct caller *caller, int error);

/* Fills in the task and the witness, once the identity is known. 0 or a negative errno. */
MUST_CHECK int caller_start(struct caller *caller);

/* policy_judge(), which gives `deny` where the caller has left a question open. */
struct verdict caller_judge(struct caller *caller, const struct request *request);

void caller_reply(struct caller *caller, long result);
/* Replies with a descriptor, or with a negative errno. */
void caller_reply_descriptor(struct caller *caller, int fd);

/* The name server that a connect or a send names, if the resolver stands in for it; or NULL. */
const struct name_server *name_server_of(const struct request *request);
