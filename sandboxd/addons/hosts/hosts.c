#include "sandboxd/addons/hosts/hosts.h"

#include "policy/describe/call.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <linux/sched.h>

FROZEN const struct host_table *host_table;

bool read_inet_address(struct address *address, uintptr_t from, uint32_t length)
{
	address->length = (uint32_t)smaller(length, sizeof address->bytes);
	address->bytes = (struct sockaddr_storage){0};
	return from && program_read(&address->bytes, from, address->length) == 0 && address_is_inet(address);
}

static void start(const struct start_stack *stack UNUSED)
{
	host_table = memory_map_file(descriptor(DESCRIPTOR_HOSTS), sizeof *host_table);
	if (!host_table)
		sandbox_fail("cannot map the table of host names", -ENOMEM);
	lookups_start();
}

static void forked(bool in_child, uint64_t flags)
{
	if (in_child && !(flags & CLONE_VM))
		lookups_start();
}

static bool names_destination(enum call_id call)
{
	return call == CALL_connect || call == CALL_sendto || call == CALL_sendmsg || call == CALL_sendmmsg;
}

static bool names_source(enum call_id call)
{
	return call == CALL_recvfrom || call == CALL_recvmsg || call == CALL_recvmmsg || call == CALL_getpeername;
}

static bool wants(enum call_id call)
{
	return names_destination(call) || names_source(call) || call == CALL_bind || call == CALL_exit_group;
}

static struct outcome pass_on(struct call *call)
{
	if (names_source(call->id))
		return receive_redirected(call);
	if (call->id == CALL_connect && sandbox.policy->uses_resolver)
		return connect_or_probe(call);
	if (call->id == CALL_bind && sandbox.policy->uses_resolver)
		return bind_unless_needless(call);
	return dispatch_after(ADDON_hosts, call);
}

/* An answer that is taken with read() is not seen, so its refusal is recorded at a later call, or at the exit. */
static struct outcome around(struct call *call)
{
	lookups_report(call);

	struct outcome outcome = pass_on(call);

	lookups_report(call);
	return outcome;
}

static long make(struct call *call, call_maker *make_permitted)
{
	return names_destination(call->id) ? make_redirected(call, make_permitted) : make_permitted(call);
}

static bool has_resolved(struct witness *witness UNUSED, const char *pattern, const uint8_t ip[16])
{
	return host_table_has(host_table, pattern, ip);
}

static bool judge(struct witness *witness, const struct call *call, const struct request *request,
                  struct verdict *refusal UNUSED)
{
	witness->has_resolved = has_resolved;
	witness->is_redirected =
	        request && names_destination(call->id) && name_server_at(host_table, &request->address);
	return true;
}

/* For a verdict that needed no address. It is kept apart, so that other records do not take that much of the stack. */
__attribute__((noinline)) static void read_and_record(const struct call *call, struct verdict verdict)
{
	struct request request;
	bool is_inet = request_read(&request, call->monitor->task, call->id, call->arguments, NEED_ADDRESS) == 0 &&
	               address_is_inet(&request.address);

	if (is_inet)
		host_table_describe(host_table, &request);
	report_verdict(call, is_inet ? &request : NULL, verdict);
}

static void record(const struct call *call, const struct request *request, struct verdict verdict)
{
	if (names_destination(call->id) && !(request && request->address.length)) {
		read_and_record(call, verdict);
		return;
	}
	/* The request has had its verdict, and is too large to copy. */
	if (names_destination(call->id))
		host_table_describe(host_table, (struct request *)request);
	report_verdict(call, request, verdict);
}

const struct addon hosts_addon = {.start = start,
                                  .wants = wants,
                                  .around = around,
                                  .make = make,
                                  .judge = judge,
                                  .record = record,
                                  .forked = forked};
