#include "base/raw.h"
#include "sandboxd/addons/hosts/hosts.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <netinet/in.h>
#include <string.h>

#define SOURCE_LIMIT 16 /* messages of one recvmmsg whose source is changed back */

static bool takes_message(enum call_id call)
{
	return call == CALL_sendmsg || call == CALL_sendmmsg;
}

/* Of a sendmmsg, only the first message is sent. The monitor gives no more at once if it judges them. */
static long make_at(const struct call *call, call_maker *make, struct mmsghdr *message, struct address *address)
{
	struct call aimed = *call;

	message->msg_hdr.msg_name = &address->bytes;
	aimed.arguments[call->id == CALL_sendto ? 4 : 1] =
	        takes_message(call->id) ? (uintptr_t)message : (uintptr_t)&address->bytes;
	if (call->id != CALL_sendmmsg)
		return make(&aimed);
	aimed.arguments[2] = (uint32_t)call->arguments[2] > 0;

	long result = make(&aimed);

	/* Not program_write(), since the message may be the monitor's copy. */
	if (result == 1 && copy_bytes(call->arguments[1] + offsetof(struct mmsghdr, msg_len),
	                              (uintptr_t)&message->msg_len, sizeof message->msg_len) < 0)
		return -EFAULT;
	return result;
}

/*
 * An audit of a policy without host() wants names only for its records, and must not change what the program gets. So
 * only the usual kind of query is redirected: a datagram from an IPv4 socket that is bound to no address.
 */
static bool must_go_direct(const struct call *call)
{
	struct sockaddr_in own = {0};
	socklen_t size = sizeof own;

	if (sandbox.policy->names_hosts || sandbox.policy->uses_resolver)
		return false;
	return !is_datagram(call) || RAW(getsockname, call->arguments[0], &own, &size) < 0 ||
	       own.sin_family != AF_INET || (own.sin_addr.s_addr && *(const uint8_t *)&own.sin_addr != IN_LOOPBACKNET);
}

long make_redirected(struct call *call, call_maker *make)
{
	const uint64_t *named = &call->arguments[call->id == CALL_sendto ? 4 : 1];
	struct mmsghdr message = {.msg_hdr = {.msg_name = (void *)named[0], .msg_namelen = (uint32_t)named[1]}};
	struct address address;

	if ((takes_message(call->id) && program_read(&message.msg_hdr, named[0], sizeof message.msg_hdr) < 0) ||
	    !read_inet_address(&address, (uintptr_t)message.msg_hdr.msg_name, message.msg_hdr.msg_namelen))
		return make(call);

	const struct name_server *server = name_server_at(host_table, &address);

	if (!server || must_go_direct(call))
		return make(call);
	address_to_stand_in(&address, server);

	/* The supervisor judges the name server's address, and then changes it itself. */
	long result = call->is_delegated ? make(call) : make_at(call, make, &message, &address);

	lookups_watch((int)call->arguments[0], server);
	return result;
}

/* Where a call is to put a peer's address. */
struct source {
	uintptr_t address, length;
	uint32_t room;
};

static struct source source_at(uintptr_t address, uintptr_t length)
{
	struct source source = {address, length, 0};

	return address && program_read(&source.room, length, sizeof source.room) == 0 ? source : (struct source){0};
}

static struct source source_of(const struct call *call, size_t index)
{
	uintptr_t message = call->arguments[1] + index * sizeof(struct mmsghdr), address;

	if (call->id == CALL_recvfrom)
		return source_at(call->arguments[4], call->arguments[5]);
	if (call->id == CALL_getpeername)
		return source_at(call->arguments[1], call->arguments[2]);
	if (program_read(&address, message + offsetof(struct msghdr, msg_name), sizeof address) < 0)
		return (struct source){0};
	return source_at(address, message + offsetof(struct msghdr, msg_namelen));
}

static void change_back(struct source source)
{
	struct address address;
	uint32_t length;

	if (!source.address || program_read(&length, source.length, sizeof length) < 0 ||
	    !read_inet_address(&address, source.address, (uint32_t)smaller(length, source.room)))
		return;

	const struct name_server *server = name_server_behind(host_table, &address);

	if (server && address_to_name_server(&address, server))
		(void)!program_write(source.address, &address.bytes, address.length);
}

/* musl and c-ares drop an answer that does not come from the server that they asked. */
struct outcome receive_redirected(struct call *call)
{
	bool has_several = call->id == CALL_recvmmsg;
	size_t count = has_several ? smaller((uint32_t)call->arguments[2], SOURCE_LIMIT) : 1;
	struct source sources[SOURCE_LIMIT];

	for (size_t i = 0; i < count; i++)
		sources[i] = source_of(call, i);

	struct outcome outcome = dispatch_after(ADDON_hosts, call);

	if (outcome.kind != OUTCOME_RETURN || outcome.value < 0)
		return outcome;
	for (size_t i = 0; i < count && (!has_several || i < (size_t)outcome.value); i++)
		change_back(sources[i]);
	return outcome;
}
