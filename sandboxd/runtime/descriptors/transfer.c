#include "sandboxd/runtime/descriptors/transfer.h"

#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define MOST_MESSAGES 1024          /* the kernel's UIO_MAXIOV */
#define LARGEST_CONTROL (1UL << 20) /* well above the kernel's optmem_max */

/* The kernel refuses a malformed header, and reads none after it. */
static bool passes_kept(const char *control, size_t size)
{
	struct cmsghdr header;

	for (size_t at = 0; at + sizeof header <= size; at += CMSG_ALIGN(header.cmsg_len)) {
		memcpy(&header, control + at, sizeof header);
		if (header.cmsg_len < sizeof header || header.cmsg_len > size - at)
			break;
		if (header.cmsg_level != SOL_SOCKET || header.cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t fd = sizeof header; fd + sizeof(int) <= header.cmsg_len; fd += sizeof(int))
			if (descriptor_is_kept(*(const int *)(control + at + fd)))
				return true;
	}
	return false;
}

/* Points the message at a copy of its control data, which release_control() frees. */
static int copy_control(struct msghdr *message)
{
	size_t size = message->msg_controllen;

	if (!size)
		return 0;

	char *copy = size <= LARGEST_CONTROL ? memory_take(size) : NULL;
	int error = copy ? program_read(copy, (uintptr_t)message->msg_control, size) : -ENOBUFS;

	if (!error && passes_kept(copy, size))
		error = -EBADF;
	if (error)
		memory_give(copy, size);
	else
		message->msg_control = copy;
	return error;
}

static void release_control(const struct msghdr *message)
{
	if (message->msg_controllen)
		memory_give(message->msg_control, message->msg_controllen);
}

static int take_message(struct msghdr *message, uintptr_t from)
{
	return program_read(message, from, sizeof *message) < 0 ? -EFAULT : copy_control(message);
}

/*
 * Sends the messages up to the first that cannot be copied. As in the kernel, only the first message's failure is
 * reported.
 */
static long send_several(struct call *call, struct mmsghdr *messages, size_t count)
{
	uintptr_t original = call->arguments[1];
	size_t taken = 0;
	long result = 0;

	while (taken < count && !(result = take_message(&messages[taken].msg_hdr, original + taken * sizeof *messages)))
		taken++;
	call->arguments[1] = (uintptr_t)messages;
	call->arguments[2] = taken;
	if (taken)
		result = call_forward(call);
	for (size_t i = 0; i < taken; i++)
		release_control(&messages[i].msg_hdr);
	for (long i = 0; i < result; i++) {
		uintptr_t length = original + (size_t)i * sizeof *messages + offsetof(struct mmsghdr, msg_len);

		/*
		 * Not program_write(): `original` may lie in the zone, as the monitor's copy on which an address was
		 * judged.
		 */
		if (copy_bytes(length, (uintptr_t)&messages[i].msg_len, sizeof messages->msg_len) < 0)
			return i ? i : -EFAULT;
	}
	return result;
}

long make_send(struct call *call)
{
	size_t count = smaller((uint32_t)call->arguments[2], MOST_MESSAGES);
	struct msghdr message;
	long result;

	if (call->id == CALL_sendmsg) {
		result = take_message(&message, call->arguments[1]);
		if (result)
			return result;
		call->arguments[1] = (uintptr_t)&message;
		result = call_forward(call);
		release_control(&message);
		return result;
	}
	if (!count)
		return call_forward(call);

	struct mmsghdr *messages = memory_take(count * sizeof *messages);

	result = messages ? send_several(call, messages, count) : -ENOMEM;
	memory_give(messages, count * sizeof *messages);
	return result;
}

/*
 * The target may be any process of the sandbox, but all have their kept descriptors at the same numbers, unless a dup2
 * has moved them.
 */
long make_pidfd_getfd(struct call *call)
{
	return descriptor_is_kept((int)call->arguments[1]) ? -EBADF : call_forward(call);
}
