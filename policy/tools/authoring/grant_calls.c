/* Drafts the rules on calls that no @path group covers. A rule tests the arguments that choose what the call does. */
#include "policy/describe/call.h"
#include "policy/describe/families.h"
#include "policy/tools/authoring/draft_steps.h"

#include <sched.h>

#define EPHEMERAL_PORTS "32768..60999"
#define NAMESPACE_FLAGS                                                                                                \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |   \
	 CLONE_NEWTIME)

/* clang-format off */
/* The position, from 1, of the one argument that the rule tests. */
static const uint8_t deciding_argument[OP_COUNT] = {
	[OP_ioctl] = 2, [OP_fcntl] = 2, [OP_prctl] = 1, [OP_arch_prctl] = 1, [OP_ptrace] = 1, [OP_keyctl] = 1,
	[OP_bpf] = 1, [OP_seccomp] = 1, [OP_setrlimit] = 1, [OP_madvise] = 3, [OP_mprotect] = 3, [OP_mmap] = 3,
	[OP_socketpair] = 1, [OP_personality] = 1, [OP_unshare] = 1,
};

static const bool is_exact[OP_COUNT] = {
	[OP_socket] = true, [OP_setuid] = true, [OP_setgid] = true, [OP_setreuid] = true, [OP_setregid] = true,
	[OP_setresuid] = true, [OP_setresgid] = true, [OP_setfsuid] = true, [OP_setfsgid] = true,
};

static const bool is_on_sockets[OP_COUNT] = {
	[OP_socket] = true, [OP_socketpair] = true, [OP_connect] = true, [OP_bind] = true, [OP_listen] = true,
	[OP_accept] = true, [OP_getsockname] = true, [OP_getpeername] = true, [OP_sendto] = true, [OP_sendmsg] = true,
	[OP_recvfrom] = true, [OP_recvmsg] = true, [OP_shutdown] = true, [OP_setsockopt] = true, [OP_getsockopt] = true,
};

static const bool is_administrative[OP_COUNT] = {
	[OP_mount] = true, [OP_umount] = true, [OP_pivot_root] = true, [OP_chroot] = true, [OP_swapon] = true,
	[OP_swapoff] = true, [OP_acct] = true, [OP_quotactl] = true,
};
/* clang-format on */

bool needs_call_rule(const struct request *request)
{
	return is_administrative[request->acts[0].operation];
}

const char *exact_rule(struct draft *draft, const struct request *request, const struct act *act)
{
	char buffer[12 * PATH_MAX];
	struct text text = TEXT_OVER(buffer);

	request_suggest(&text, request, act);
	return workspace_copy(&draft->workspace, buffer, text.length - strlen(":allow"));
}

static const char *address_rule(struct draft *draft, const struct resolved_call *call, const struct request *request)
{
	struct workspace *workspace = &draft->workspace;
	const struct address *address = &request->address;
	char buffer[64];
	struct text text = TEXT_OVER(buffer);
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	if (address_host_name(address))
		return workspace_format(workspace, "host(\"%s\", %u)", address->known.host, address_port(address));
	if (address_is_inet(address)) {
		address_print_host(&text, address);
		if (port_varies(draft, address_port(address), call->call != CALL_connect || call->is_datagram))
			return workspace_format(workspace, "inet(\"%s\", " EPHEMERAL_PORTS ")", buffer);
		return workspace_format(workspace, "inet(\"%s\", %u)", buffer, address_port(address));
	}
	if (is_abstract)
		return workspace_format(workspace, "unix(%s)", abstract_pattern(draft, name, length));
	if (request->path_count && request->paths[0].resolved[0] == '/')
		return workspace_format(workspace, "unix(%s)", socket_pattern(draft, request->paths[0].resolved));
	/* The kernel makes up an abstract name. */
	if (address->bytes.ss_family == AF_UNIX && address->length == sizeof(sa_family_t))
		return "unix(\"@\")";
	family_print(&text, FAMILY_ADDRESS, address->bytes.ss_family);
	return workspace_format(workspace, "family(%s)", buffer);
}

static void keep_argument(struct draft *draft, const struct act *act, unsigned position, struct drafted_grant *grant)
{
	const struct spelling *spelling = call_spelling(operation_info(act->operation)->classic);
	const struct parameter *parameter = &spelling_arguments(spelling)[position];
	char buffer[1024];
	struct text text = TEXT_OVER(buffer);

	family_print(&text, act_family(act, parameter), (int64_t)act->fields[parameter->field]);
	grant->head = workspace_format(&draft->workspace, "%s(%.*s", spelling->name, 3 * (int)position, "*, *, *, ");
	grant->item = workspace_copy(&draft->workspace, buffer, text.length);
}

/* getaddrinfo() tries the addresses that a server may listen on. An allow would also permit TCP to that port of this
 * host. */
static bool only_sorts(const struct resolved_call *call, const struct request *request)
{
	return call->is_datagram && address_is_inet(&request->address) && address_is_wildcard(call->address);
}

static void grant_act(struct draft *draft, const struct resolved_call *call, const struct request *request,
                      const struct act *act)
{
	enum operation_id operation = act->operation;
	const char *name = call_spelling(operation_info(operation)->classic)->name;
	struct drafted_grant grant = {is_on_sockets[operation] ? TOPIC_NETWORK : TOPIC_CALLS, "", name,
	                              call_review_reason(request, act), trigger_for(draft, call, request)};

	/* The name server needs no rule beside a host(), and one would let every name be looked up. */
	if (operation == OP_connect && request->address.known.is_redirected &&
	    (request->address.known.host[0] || draft->compiler->image->uses_resolver))
		return;
	if (operation == OP_connect && only_sorts(call, request)) {
		grant.head = NULL;
		grant.item = workspace_format(&draft->workspace,
		                              "connect(*, inet(any(\"0.0.0.0\", \"::\"), %u)):errno(ENETUNREACH)",
		                              address_port(&request->address));
	} else if (operation == OP_connect || operation == OP_bind) {
		grant.head = workspace_format(&draft->workspace, "%s(*, ", name);
		grant.item = address_rule(draft, call, request);
	} else if (deciding_argument[operation]) {
		keep_argument(draft, act, deciding_argument[operation] - 1, &grant);
	} else if (operation == OP_clone) {
		keep_argument(draft, act, 0, &grant);
		grant.review = act->fields[FIELD_clone_flags] & NAMESPACE_FLAGS ? "it makes namespaces." : NULL;
	} else if ((is_exact[operation] && (operation == OP_socket || !draft->service.is_daemon)) ||
	           (operation_access(operation) && (!request->path_count || !request->paths[0].by_descriptor))) {
		grant.item = exact_rule(draft, request, act);
	} else if (operation_access(operation)) {
		/* The descriptor is of a pipe or the like, which no pattern names. */
		grant.item = operation_info(operation)->name;
		grant.review = "this holds for every file that it has open.";
	}
	add_grant(draft, grant);
}

void grant_calls(struct draft *draft)
{
	struct request request;

	for (size_t i = 0; i < draft->needs.count; i++)
		if (resolved_call_request(draft_need(draft, i), &request))
			for (unsigned act = 0; act < request.act_count; act++)
				grant_act(draft, draft_need(draft, i), &request, &request.acts[act]);
}
