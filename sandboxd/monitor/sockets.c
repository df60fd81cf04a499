/* Calls that name a socket address. The kernel gets the copy that was judged, never the task's own. */
#include "sandboxd/monitor/steps.h"

#include <string.h>
#include <sys/un.h>

#define MESSAGE_LIMIT 1024 /* the kernel's UIO_MAXIOV */

/* The address may have changed in length since it was read. For sendmmsg, `call` already points at our one message. */
static struct outcome make(const struct call *call, struct request *request)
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
	return make_as_it_stands(&checked);
}

static void set_path(struct address *address, const char *path)
{
	size_t size = strlen(path) + 1;

	memcpy(((struct sockaddr_un *)&address->bytes)->sun_path, path, size);
	address->length = offsetof(struct sockaddr_un, sun_path) + size;
}

/*
 * A connect or a send goes through the pin's link in /proc, which neither end can notice. A bind cannot, since the
 * socket keeps the text as its name.
 */
static struct outcome make_pinned(struct call call, struct request *request, struct pin *pin)
{
	struct address *address = &request->address;
	struct proc_link link;

	call.pin = pin->file >= 0 ? &pin->file : &pin->directory;
	if (address->length > sizeof(struct sockaddr_un)) /* which the kernel refuses */
		return make(&call, request);
	if (!pin->error) {
		if (call.id == CALL_bind || call.has_listener || call.is_delegated)
			return make(&call, request);
		if (pin_has_path(request->task, pin->file, &link))
			set_path(address, link.absolute);
		else if (!task_is_judge(request->task))
			return returning(-EACCES);
		return make(&call, request);
	}
	/* The kernel may find another fault first, or ignore the address. So it gets a path that is never a socket. */
	set_path(address, "/");

	struct outcome outcome = make(&call, request);
	bool has_looked = outcome_returns(outcome, -ECONNREFUSED) || outcome_returns(outcome, -EACCES) ||
	                  outcome_returns(outcome, -EROFS) || outcome_returns(outcome, -EADDRINUSE);

	return has_looked ? returning(pin->error) : outcome;
}

static struct outcome judge_one(const struct call *call, const struct plan *plan, struct request *request,
                                bool *is_permitted)
{
	struct pin pins[COUNT(request->paths)] = {0};
	unsigned needs = needs_of(call, plan) | (plan->needs & NEED_PATHS ? NEED_ADDRESS : 0);
	int error = request_read(request, call->monitor->task, call->id, call->arguments, needs)
	                    ?: pins_take(call, request, pins);

	*is_permitted = false;
	if (error)
		return returning(error);

	struct outcome outcome = decide(call, plan, request);

	*is_permitted = outcome.kind == OUTCOME_PERMIT;
	if (*is_permitted)
		outcome = request->path_count ? make_pinned(*call, request, pins) : make(call, request);
	request_unpin(request, pins);
	return outcome;
}

/* The kernel stops at a message that went only in part. */
static bool was_sent_whole(const struct task *task, const struct mmsghdr *message)
{
	size_t left = message->msg_len;

	for (size_t i = 0; i < message->msg_hdr.msg_iovlen; i++) {
		struct iovec part;

		if (task->read(task, &part, (uintptr_t)&message->msg_hdr.msg_iov[i], sizeof part) < 0 ||
		    part.iov_len > left)
			return false;
		left -= part.iov_len;
	}
	return true;
}

/* One message at a time. As in the kernel, a failure after the first only shortens the count. */
static struct outcome judge_messages(const struct call *call, const struct plan *plan, struct request *request)
{
	const struct task *task = call->monitor->task;
	uint32_t count = smaller((uint32_t)call->arguments[2], MESSAGE_LIMIT), sent = 0;
	struct mmsghdr message = {0};
	struct call single = *call;
	bool is_permitted;

	single.arguments[1] = (uintptr_t)&message;
	single.arguments[2] = count > 0;
	if (count == 0)
		return judge_one(&single, plan, request, &is_permitted);
	do {
		uintptr_t original = call->arguments[1] + sent * sizeof message;
		struct outcome outcome = returning(-EFAULT);

		is_permitted = false;
		if (task->read(task, &message.msg_hdr, original, sizeof message.msg_hdr) == 0)
			outcome = judge_one(&single, plan, request, &is_permitted);
		if (!is_permitted || !outcome_returns(outcome, 1))
			return sent && outcome.kind != OUTCOME_KILL ? returning(sent) : outcome;
		if (task->write(task, original + offsetof(struct mmsghdr, msg_len), &message.msg_len,
		                sizeof message.msg_len) < 0)
			return returning(sent ? (long)sent : -EFAULT);
	} while (++sent < count && was_sent_whole(task, &message));
	return returning(sent);
}

struct outcome socket_call(struct call *call, const struct plan *plan, struct request *request)
{
	bool is_permitted;

	return call->id == CALL_sendmmsg ? judge_messages(call, plan, request)
	                                 : judge_one(call, plan, request, &is_permitted);
}
