/*
 * The destination is not looked at, since a mount can give the service manager's socket another name. At worst the
 * program's rights end early.
 */
#include "sandboxd/addons/phases/ready.h"

#include "sandboxd/runtime/delegation/ask.h"
#include "sandboxd/runtime/descriptors/socket_option.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <string.h>

#define NOTIFICATION_LIMIT 4096 /* systemd takes no longer one */

bool ready_may_be_sent_by(enum call_id call)
{
	return call == CALL_sendmsg || call == CALL_sendto || call == CALL_write || call == CALL_writev;
}

static bool has_line(const char *bytes, size_t length, const char *line)
{
	for (const char *end = bytes + length, *next; bytes < end; bytes = next + 1) {
		next = memchr(bytes, '\n', end - bytes) ?: end;
		if ((size_t)(next - bytes) == strlen(line) && memcmp(bytes, line, strlen(line)) == 0)
			return true;
	}
	return false;
}

bool ready_is_sent_by(const struct call *call)
{
	struct iovec whole = {(void *)call->arguments[1], call->arguments[2]};
	struct msghdr message = {.msg_iov = whole.iov_base, .msg_iovlen = whole.iov_len};
	char bytes[NOTIFICATION_LIMIT];

	if (!socket_has_option((int)call->arguments[0], SO_TYPE, SOCK_DGRAM) ||
	    !socket_has_option((int)call->arguments[0], SO_DOMAIN, AF_UNIX) ||
	    (call->id == CALL_sendmsg && program_read(&message, call->arguments[1], sizeof message) < 0))
		return false;

	bool is_vector = call->id == CALL_sendmsg || call->id == CALL_writev;
	size_t length = is_vector ? (size_t)message_length(&message) : whole.iov_len;

	return length <= sizeof bytes &&
	       !(is_vector ? message_gather(bytes, length, &message, 0)
	                   : program_read(bytes, call->arguments[1], length)) &&
	       has_line(bytes, length, "READY=1");
}
