#include "sandboxd/supervisor/arguments.h"

#include "base/raw.h"
#include "policy/core/tables/buffers.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <string.h>

static uintptr_t add_region(struct caller *caller, void *bytes, size_t size)
{
	caller->regions[caller->region_count++] = (struct iovec){bytes, size};
	return (uintptr_t)bytes;
}

static struct iovec piece_of(const struct caller *caller, unsigned key)
{
	const struct part *part = packet_find(&caller->request, PART_ARGUMENT, key);

	return part ? (struct iovec){part_bytes(part), part->size} : (struct iovec){0};
}

/* The kernel reads at most PATH_MAX bytes of a string. */
static uintptr_t string_argument(struct caller *caller, unsigned index)
{
	struct iovec piece = piece_of(caller, index);

	return piece.iov_len && (piece.iov_len >= PATH_MAX || memchr(piece.iov_base, '\0', piece.iov_len))
	               ? add_region(caller, piece.iov_base, piece.iov_len)
	               : BAD_POINTER;
}

static uintptr_t input_argument(struct caller *caller, const struct call *call, unsigned index)
{
	struct iovec piece = piece_of(caller, index);

	return piece.iov_base && piece.iov_len == argument_size(call->id, index, call->arguments)
	               ? add_region(caller, piece.iov_base, piece.iov_len)
	               : BAD_POINTER;
}

static uintptr_t output_argument(struct caller *caller, struct call *call, unsigned index, struct unpacked *unpacked)
{
	const struct buffer *buffer = call_buffer(call->id, index);
	size_t size = argument_size(call->id, index, call->arguments);

	/* The size is worked out again, since not every count is one of bytes. */
	if (size > sizeof caller->output && buffer->count == COUNT_RESULT) {
		call->arguments[buffer->argument] = sizeof caller->output;
		size = argument_size(call->id, index, call->arguments);
	}
	if (size > sizeof caller->output || unpacked->output >= 0)
		return BAD_POINTER;
	unpacked->output = (int)index;
	unpacked->output_size = size;
	/* The kernel skips padding, which must not show another caller's bytes. */
	return (uintptr_t)memset(caller->output, 0, size);
}

/* With a copy of the channel at another number, a caller could shut it down for all. */
static int take_rights(const struct caller *caller, struct cmsghdr *header)
{
	int *descriptors = (int *)CMSG_DATA(header);

	for (size_t i = 0; i < (header->cmsg_len - sizeof *header) / sizeof(int); i++)
		if (descriptors[i] < 0 || (descriptors[i] = packet_descriptor(&caller->request, descriptors[i])) < 0 ||
		    cookie_of(descriptors[i]) == supervisor.given.channel_cookie)
			return -EBADF;
	return 0;
}

/* The kernel checks the user and the group, but takes no other PID than the sender's. */
static void take_credentials(struct cmsghdr *header)
{
	if (header->cmsg_len == CMSG_LEN(sizeof(struct ucred)))
		((struct ucred *)CMSG_DATA(header))->pid = (pid_t)RAW(getpid);
}

/* At other levels, control data can hold pointers (RDS) or further destinations (SCTP). */
static bool is_plain_level(int level)
{
	return level == SOL_SOCKET || level == SOL_IP || level == SOL_IPV6 || level == SOL_UDP || level == SOL_TLS ||
	       level == SOL_ALG;
}

static int take_control(const struct caller *caller, struct iovec control)
{
	for (size_t at = 0; at + sizeof(struct cmsghdr) <= control.iov_len;) {
		struct cmsghdr *header = (struct cmsghdr *)((char *)control.iov_base + at);

		if (header->cmsg_len < sizeof *header || header->cmsg_len > control.iov_len - at ||
		    !is_plain_level(header->cmsg_level))
			return -EINVAL;
		if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
		    take_rights(caller, header) < 0)
			return -EBADF;
		if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_CREDENTIALS)
			take_credentials(header);
		at += CMSG_ALIGN(header->cmsg_len);
	}
	return 0;
}

static int message_argument(struct caller *caller, struct call *call, struct unpacked *unpacked)
{
	struct iovec name = piece_of(caller, PIECE_NAME), control = piece_of(caller, PIECE_CONTROL);

	unpacked->data = piece_of(caller, PIECE_DATA);
	unpacked->message = (struct msghdr){
	        .msg_name = (void *)add_region(caller, name.iov_base, name.iov_len),
	        .msg_namelen = (socklen_t)name.iov_len,
	        .msg_iov = &unpacked->data,
	        .msg_iovlen = 1,
	        .msg_control = (void *)add_region(caller, control.iov_base, control.iov_len),
	        .msg_controllen = control.iov_len,
	};
	call->arguments[1] = add_region(caller, &unpacked->message, sizeof unpacked->message);
	return take_control(caller, control);
}

int arguments_unpack(struct caller *caller, struct call *call, struct unpacked *unpacked)
{
	unsigned count = call_spelling(call->id)->count;

	*unpacked = (struct unpacked){.output = -1};
	memcpy(call->arguments, caller_header(caller)->arguments, count * sizeof *call->arguments);
	if (call->id == CALL_sendmsg)
		return message_argument(caller, call, unpacked);
	if (call->id == CALL_ioctl && argument_size(call->id, 2, call->arguments) == SIZE_MAX)
		return -EACCES;
	for (unsigned i = 0; i < count; i++) {
		const struct buffer *buffer = call_buffer(call->id, i);

		if (buffer->direction == BUFFER_NONE || !call->arguments[i])
			continue;
		if (buffer->direction == BUFFER_OUT)
			call->arguments[i] = output_argument(caller, call, i, unpacked);
		else if (buffer->direction != BUFFER_IN && call->id != CALL_ioctl)
			call->arguments[i] = BAD_POINTER;
		else
			call->arguments[i] = buffer->shape == SHAPE_STRING ? string_argument(caller, i)
			                                                   : input_argument(caller, call, i);
	}
	return 0;
}

void arguments_return(struct caller *caller, const struct call *call, const struct unpacked *unpacked, long result)
{
	if (unpacked->output < 0 || result < 0)
		return;

	bool is_counted = call_buffer(call->id, (unsigned)unpacked->output)->count == COUNT_RESULT;
	size_t size = is_counted ? smaller((size_t)result, unpacked->output_size) : unpacked->output_size;

	if (size)
		packet_add(&caller->reply, PART_ARGUMENT, (uint64_t)unpacked->output, caller->output, size);
}
