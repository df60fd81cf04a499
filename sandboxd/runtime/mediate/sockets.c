/* Calls that name a socket address. The kernel gets the copy that was judged, never the program's own. */
#include "sandboxd/runtime/mediate/parts.h"
#include "sandboxd/runtime/program_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/un.h>

#define MESSAGE_LIMIT 1024 /* the kernel's UIO_MAXIOV */

bool call_has_address(enum call_id call)
{
	return call == CALL_connect || call == CALL_bind || call == CALL_sendto || call == CALL_sendmsg ||
	       call == CALL_sendmmsg;
}

/* The address may have changed in length since it was read. For sendmmsg, `call` already points at our one message. */
static long perform(const struct call *call, struct request *request)
{
	struct address *address = &request->address;
	struct call checked = *call;

	if (call->id != CALL_bind && address->length && request->needs & NEED_ADDRESS)
		address_use_loopback(address);
	request_use_copies(request, checked.arguments);
	if (call->id == CALL_sendmmsg) {
		struct msghdr *header = (struct msghdr *)call->arguments[1];

		header->msg_name = address->length ? &address->bytes : NULL;
		header->msg_namelen = address->length;
	} else if (call->id != CALL_sendmsg && address->length) {
		checked.arguments[call->id == CALL_sendto ? 5 : 2] = address->length;
	}
	return call_perform(&checked);
}

static void set_path(struct address *address, const char *path)
{
	size_t size = strlen(path) + 1;

	memcpy(((struct sockaddr_un *)&address->bytes)->sun_path, path, size);
	address->length = offsetof(struct sockaddr_un, sun_path) + size;
}

/* A peer's name is the one that it bound, so the way there can be changed unseen. The name given to bind cannot. */
static long perform_pinned(const struct call *call, struct request *request, const struct pin *pin)
{
	struct address *address = &request->address;
	struct proc_link link;

	if (address->length > sizeof(struct sockaddr_un)) /* which the kernel refuses */
		return perform(call, request);
	if (!pin->error) {
		if (call->id != CALL_bind && !call->supervised && pin_has_path(pin->file, &link))
			set_path(address, link.absolute);
		return perform(call, request);
	}
	/* The kernel may find another fault first, or ignore the address. Let it, with a path that is never a socket.
	 */
	set_path(address, "/");
	long result = perform(call, request);
	bool looked = result == -ECONNREFUSED || result == -EACCES || result == -EROFS || result == -EADDRINUSE;
	return looked ? pin->error : result;
}

static long mediate_one(const struct call *call, const struct plan *plan, struct request *request, bool *refused)
{
	struct pin pins[COUNT(request->paths)] = {0};
	unsigned needs = plan->needs & NEED_PATHS ? plan->needs | NEED_ADDRESS : plan->needs;
	long result = request_read(request, call->id, call->arguments, needs);

	if (result == 0)
		result = pins_take(request, pins, false);
	if (result < 0)
		return result;

	struct call pinned = *call;

	pinned.pin = pins->file >= 0 ? &pins->file : &pins->folder;
	*refused = !decide(call, plan, request, &result);
	if (!*refused)
		result = request->path_count ? perform_pinned(&pinned, request, pins) : perform(call, request);
	request_unpin(request, pins);
	return result;
}

/* The kernel stops at a message that went only in part. */
static bool was_sent_whole(const struct mmsghdr *message)
{
	size_t left = message->msg_len;

	for (size_t i = 0; i < message->msg_hdr.msg_iovlen; i++) {
		struct iovec part;

		if (program_read(&part, (uintptr_t)&message->msg_hdr.msg_iov[i], sizeof part) < 0 ||
		    part.iov_len > left)
			return false;
		left -= part.iov_len;
	}
	return true;
}

/* One message at a time. As in the kernel, a failure after the first only shortens the count. */
static long mediate_messages(const struct call *call, const struct plan *plan, struct request *request)
{
	uint32_t count = smaller((uint32_t)call->arguments[2], MESSAGE_LIMIT), sent = 0;
	struct mmsghdr message = {0};
	struct call single = *call;
	bool refused = false;

	single.arguments[1] = (uintptr_t)&message;
	single.arguments[2] = count > 0;
	if (count == 0)
		return mediate_one(&single, plan, request, &refused);
	while (sent < count) {
		uintptr_t original = call->arguments[1] + sent * sizeof message;
		long result = program_read(&message.msg_hdr, original, sizeof message.msg_hdr);

		if (result == 0)
			result = mediate_one(&single, plan, request, &refused);
		if (result == 1 && !refused)
			result = program_write(original + offsetof(struct mmsghdr, msg_len), &message.msg_len,
			                       sizeof message.msg_len);
		if (result < 0 || refused)
			return sent ? sent : result;
		if (++sent < count && !was_sent_whole(&message))
			break;
	}
	return sent;
}

long mediate_address(struct call *call, const struct plan *plan, struct request *request)
{
	bool refused;

	return call->id == CALL_sendmmsg ? mediate_messages(call, plan, request)
	                                 : mediate_one(call, plan, request, &refused);
}
