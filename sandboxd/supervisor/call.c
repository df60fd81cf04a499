#include "sandboxd/supervisor/call.h"

#include "base/raw.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/tables/forms.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/supervisor/arguments.h"
#include "sandboxd/supervisor/bind.h"
#include "sandboxd/supervisor/likeness.h"
#include "sandboxd/supervisor/moves.h"
#include "sandboxd/supervisor/own_files.h"
#include "sandboxd/supervisor/terminals.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <string.h>

struct serving {
	struct monitor monitor;
	struct caller *caller;
	struct unpacked unpacked;
	bool is_terminal, is_own_in_proc; /* what the path was last judged as */
	const struct name_server *server; /* that the call was judged to name, or NULL */
	struct address *destination;      /* the monitor's copy, which the kernel will read */
};

static struct serving *serving_of(const struct call *call)
{
	return (struct serving *)call->monitor;
}

/* Only the monitor in the process records, so a logged call must have been through it. */
static bool is_to_be_made(const struct caller *caller, enum action action)
{
	return action == ACTION_ALLOW || (action == ACTION_LOG && caller_header(caller)->flags & FLAG_JUDGED);
}

static bool starts_with(const struct path *path, const char *start)
{
	return strncmp(path->resolved, start, strlen(start)) == 0;
}

/* What these open depends on the namespaces of whoever opens them. */
static bool needs_namespaces(const struct request *request)
{
	const struct path *path = request->paths;

	return request->call == CALL_mq_open ||
	       (request->path_count && path->state != PATH_NAMED &&
	        (strstr(path->resolved, "/proc/sys/") || strstr(path->resolved, "/dev/net/")));
}

/* Any verdict but a permit ends as OUTCOME_KILL, and the caller's own monitor then gives the real answer. */
static struct verdict judge(const struct call *call, const struct request *request)
{
	struct serving *serving = serving_of(call);
	struct caller *caller = serving->caller;
	const struct path *path = request->paths;
	bool has_path = request->path_count && path->state != PATH_NAMED;

	serving->is_terminal =
	        has_path && path->type == S_IFCHR && strcmp(path->resolved + caller->root_length, "/dev/tty") == 0;
	serving->is_own_in_proc =
	        has_path && (starts_with(path, "/proc/self/") || starts_with(path, "/proc/thread-self/"));
	serving->server = name_server_of(request);
	serving->destination = (struct address *)&request->address;
	if (caller->namespaces.are_unknown && needs_namespaces(request))
		return (struct verdict){.action = ACTION_DENY};

	struct verdict verdict = caller_judge(caller, request);
	bool is_made = is_to_be_made(caller, verdict.action) &&
	               !opens_foreign_terminal(&caller->task, request, &caller->witness);

	return (struct verdict){.action = is_made ? ACTION_ALLOW : ACTION_DENY};
}

static void record_nothing(const struct call *call UNUSED, const struct request *request UNUSED,
                           struct verdict verdict UNUSED)
{
}

/* A signal from elsewhere interrupts nothing. */
static long make_until_interrupted(const struct caller *caller, long number, const uint64_t *a)
{
	long result;

	do
		result = raw_call((long)a[0], (long)a[1], (long)a[2], (long)a[3], (long)a[4], (long)a[5], number);
	while (result == -EINTR && !caller->watch.interruption);
	return result;
}

/* A process may open its own files in /proc even if it is not dumpable. Another needs CAP_SYS_PTRACE for that. */
static long open_own_in_proc(const struct caller *caller, long number, const uint64_t *arguments)
{
	const uint64_t tracing = 1UL << CAP_SYS_PTRACE, had = caller->identity.capabilities & supervisor.permitted;
	uint64_t permitted = identity_is_supervisors(&caller->identity) ? supervisor.permitted : had | tracing;

	if (!(supervisor.permitted & tracing) || namespaces_differ(&caller->namespaces) ||
	    !capabilities_set(had | tracing, permitted))
		return -EACCES;

	long result = make_until_interrupted(caller, number, arguments);

	while (!capabilities_set(had, permitted))
		RAW(exit_group, 1);
	return result;
}

static struct outcome make_instead(const struct call *call, long number, const uint64_t arguments[CALL_ARGUMENTS])
{
	const struct serving *serving = serving_of(call);
	const struct caller *caller = serving->caller;

	if (forms[call->id].style == STYLE_ENTRY || call_spelling(call->id)->operation == OP_link)
		return returning(change_name(&caller->task, call_from_number((uint64_t)number), arguments));

	long result = make_until_interrupted(caller, number, arguments);

	if (forms[call->id].style != STYLE_OPEN)
		return returning(result);
	if (result == -ENXIO && serving->is_terminal)
		result = open_terminal_of(&caller->task,
		                          number == __NR_openat2 ? *(const uint64_t *)arguments[2] : arguments[2]);
	else if (result == -EACCES && serving->is_own_in_proc)
		result = open_own_in_proc(caller, number, arguments);
	return returning(result);
}

static int option_of(int socket, int option)
{
	int value = -1;

	getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
	return value;
}

static bool is_stream(int socket)
{
	return option_of(socket, SO_TYPE) == SOCK_STREAM;
}

/* The kernel would look up a descriptor that such a message names in the supervisor's table. */
static bool talks_to_kernel(int socket)
{
	return option_of(socket, SO_DOMAIN) == AF_NETLINK && option_of(socket, SO_PROTOCOL) != NETLINK_USERSOCK &&
	       option_of(socket, SO_PROTOCOL) != NETLINK_KOBJECT_UEVENT;
}

static long make_send(const struct caller *caller, const struct call *call, uint64_t *arguments)
{
	const struct msghdr *message = (const struct msghdr *)arguments[1];
	uint64_t *flags = &arguments[call->id == CALL_sendmsg ? 2 : 3];
	bool is_sendto = call->id == CALL_sendto;

	if (talks_to_kernel((int)arguments[0]))
		return -EACCES;
	/* The verdict on a send holds for a connect only if both reach the same socket, as for a unix datagram. */
	if (caller_header(caller)->flags & FLAG_ONLY_CONNECT) {
		const struct sockaddr *address = is_sendto ? (const void *)arguments[4] : message->msg_name;
		uint64_t length = is_sendto ? (uint32_t)arguments[5] : message->msg_namelen;

		if (!address || !length || address->sa_family != AF_UNIX || is_stream((int)arguments[0]))
			return -EINVAL;
		return make_until_interrupted(
		        caller, __NR_connect,
		        (const uint64_t[CALL_ARGUMENTS]){arguments[0], (uintptr_t)address, length});
	}
	if (caller_header(caller)->flags & FLAG_DATA_CUT && !is_stream((int)arguments[0]))
		return -EMSGSIZE;
	/* The kernel would go on reading the buffer while it holds another caller's request. */
	if (*flags & MSG_ZEROCOPY)
		return -ENOBUFS;
	*flags |= MSG_NOSIGNAL;
	return make_until_interrupted(caller, call->number, arguments);
}

/* The supervisor would look a path up from its own directories, and the monitor would not have judged what it finds. */
static bool has_path_text(const struct call *call)
{
	const struct spelling *spelling = call_spelling(call->id);

	for (unsigned i = 0; i < spelling->count; i++)
		if (spelling_arguments(spelling)[i].kind == VALUE_PATH && call->arguments[i] &&
		    (call->arguments[i] == BAD_POINTER || *(const char *)call->arguments[i]))
			return true;
	return false;
}

static struct outcome make(struct call *call)
{
	const struct serving *serving = serving_of(call);
	struct caller *caller = serving->caller;
	enum operation_id operation = call_spelling(call->id)->operation;
	uint64_t arguments[CALL_ARGUMENTS];

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		arguments[i] = call_descriptor_arguments(call->id) >> i & 1
		                       ? (uint64_t)caller->task.descriptor(&caller->task, (int)call->arguments[i])
		                       : call->arguments[i];
	if (has_path_text(call) || (call->id == CALL_mq_open && caller->namespaces.are_unknown))
		return returning(-EACCES);
	if ((operation == OP_kill || operation == OP_tgkill) &&
	    (caller->identity.has_other_pids || !is_other_process((int)arguments[0])))
		return returning(-EPERM);
	if (operation == OP_bind && call->pin && *call->pin >= 0)
		return returning(bind_in(caller, *call->pin, arguments));
	if (serving->server)
		address_to_stand_in(serving->destination, serving->server);
	if (operation == OP_sendto || operation == OP_sendmsg)
		return returning(make_send(caller, call, arguments));
	return returning(make_until_interrupted(caller, call->number, arguments));
}

static bool is_unix_bind(const struct caller *caller)
{
	const struct part *address = packet_find(&caller->request, PART_ARGUMENT, 1);

	return caller_header(caller)->call == CALL_bind && address && address->size >= sizeof(sa_family_t) &&
	       *(const sa_family_t *)part_bytes(address) == AF_UNIX;
}

unsigned call_needs(const struct caller *caller)
{
	const struct packet_header *header = caller_header(caller);
	struct act act;

	act_fill(&act, header->call, header->arguments);
	if (is_unix_bind(caller))
		return NEEDS_UMASK | NEEDS_OWN_PROCESS;
	if (act.operation == OP_open)
		return header->call == CALL_openat2 || act.fields[FIELD_open_flags] & OPEN_CREATES ? NEEDS_UMASK : 0;
	return act.operation == OP_mkdir || act.operation == OP_mknod || act.operation == OP_mq_open ? NEEDS_UMASK : 0;
}

static void reply(struct serving *serving, const struct call *call, long result)
{
	struct caller *caller = serving->caller;

	if (result == -EINTR && caller->watch.interruption == INTERRUPTION_ASKED)
		packet_header(&caller->reply)->kind = REPLY_INTERRUPTED;
	else if (result == -EINTR)
		caller_reply(caller, -EAGAIN);
	else if (forms[call->id].opens || call->id == CALL_mq_open)
		caller_reply_descriptor(caller, (int)result);
	else
		caller_reply(caller, result);
	arguments_return(caller, call, &serving->unpacked, result);
}

void serve_call(struct caller *caller)
{
	enum call_id id = caller_header(caller)->call;
	const struct plan *plan = policy_plan(supervisor.policy, id);
	struct serving serving = {
	        .monitor = {.policy = supervisor.policy,
	                    .task = &caller->task,
	                    .judge = judge,
	                    .record = record_nothing,
	                    .make = make,
	                    .make_instead = make_instead},
	        .caller = caller,
	};
	struct call call = {.monitor = &serving.monitor, .id = id, .number = call_number(id)};

	if (!supervisor.given.may_make[id] || (plan->settled && !is_to_be_made(caller, plan->verdict.action)))
		return;

	int error = arguments_unpack(caller, &call, &serving.unpacked);
	struct outcome outcome = error ? returning(error) : monitor_call(&call);

	if (outcome.kind == OUTCOME_RETURN)
		reply(&serving, &call, outcome.value);
}
