#include "sandboxd/abi/packets.h"

#include "base/raw.h"
#include "policy/core/tables/buffers.h"

#include <errno.h>
#include <linux/fs.h>
#include <string.h>

#define ALIGNMENT 16
#define FIRST_PART align_up(sizeof(struct packet_header), ALIGNMENT)

_Static_assert(sizeof(struct part) == ALIGNMENT, "a part's bytes must be aligned");

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(PACKET_DESCRIPTORS * sizeof(int))];
};

struct packet_header *packet_start(struct packet *packet, void *memory, size_t size, unsigned kind)
{
	struct packet_header *header = memset(memory, 0, FIRST_PART);

	packet->bytes = (struct arena){memory, size, FIRST_PART};
	packet->is_full = false;
	packet->descriptor_count = 0;
	header->kind = (uint16_t)kind;
	return header;
}

void *packet_add(struct packet *packet, enum part_kind kind, uint64_t key, const void *bytes, size_t size)
{
	struct part *part =
	        size <= PACKET_SIZE ? arena_take(&packet->bytes, 1, sizeof *part + align_up(size, ALIGNMENT)) : NULL;

	if (!part) {
		packet->is_full = true;
		return NULL;
	}
	*part = (struct part){kind, (uint32_t)size, key};
	return bytes ? memcpy(part_bytes(part), bytes, size) : part_bytes(part);
}

void packet_take_back(struct packet *packet, const void *bytes)
{
	packet->bytes.used = (size_t)((const char *)bytes - packet->bytes.base) - sizeof(struct part);
}

void packet_lend(struct packet *packet, int key, int fd)
{
	if (packet_descriptor(packet, key) >= 0)
		return;
	if (packet->descriptor_count == PACKET_DESCRIPTORS)
		packet->is_full = true;
	else if (packet_add(packet, PART_DESCRIPTOR, (uint64_t)key, NULL, 0))
		packet->descriptors[packet->descriptor_count++] = fd;
}

int packet_send(const struct packet *packet, int socket, int flags)
{
	union control control;
	size_t size = packet->descriptor_count * sizeof(int);
	struct iovec whole = {packet->bytes.base, packet->bytes.used};
	struct msghdr message = {.msg_iov = &whole,
	                         .msg_iovlen = 1,
	                         .msg_control = &control,
	                         .msg_controllen = size ? CMSG_LEN(size) : 0};

	control.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(&control.header), packet->descriptors, size);

	long sent = RAW(sendmsg, socket, &message, flags | MSG_NOSIGNAL);

	return sent < 0 ? (int)sent : 0;
}

/* The kernel wrote these headers, so their lengths can be trusted. */
static void take_control(struct packet *packet, const union control *control, size_t size, struct ucred *sender)
{
	for (size_t at = 0; at + sizeof(struct cmsghdr) <= size;) {
		const struct cmsghdr *header = (const struct cmsghdr *)(control->bytes + at);
		size_t length = header->cmsg_len - CMSG_LEN(0);

		if (header->cmsg_type == SCM_RIGHTS) {
			packet->descriptor_count = (unsigned)smaller(length / sizeof(int), PACKET_DESCRIPTORS);
			memcpy(packet->descriptors, CMSG_DATA(header), packet->descriptor_count * sizeof(int));
		} else if (header->cmsg_type == SCM_CREDENTIALS && sender && length == sizeof *sender) {
			memcpy(sender, CMSG_DATA(header), sizeof *sender);
		}
		at += CMSG_ALIGN(header->cmsg_len);
	}
}

int packet_receive(struct packet *packet, void *memory, size_t size, int socket, int flags, struct ucred *sender)
{
	union control control;
	struct iovec whole = {memory, size};
	struct msghdr message = {
	        .msg_iov = &whole, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
	long length = RAW(recvmsg, socket, &message, flags);

	packet->bytes = (struct arena){memory, size, length > 0 ? (size_t)length : 0};
	packet->is_full = false;
	packet->descriptor_count = 0;
	if (sender)
		*sender = (struct ucred){0};
	if (length < 0)
		return (int)length;
	take_control(packet, &control, message.msg_controllen, sender);
	if (message.msg_flags & MSG_TRUNC || !packet_is_sound(packet)) {
		packet->bytes.used = 0;
		return length || message.msg_controllen ? -EBADMSG : -EPIPE;
	}
	return message.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}

bool packet_is_sound(const struct packet *packet)
{
	size_t at = FIRST_PART, end = packet->bytes.used;

	for (unsigned count = 0; at + sizeof(struct part) <= end && count < PACKET_PARTS; count++) {
		const struct part *part = (const struct part *)(packet->bytes.base + at);

		if (!part->kind || part->kind >= PART_KIND_COUNT)
			return false;
		at += sizeof *part + align_up(part->size, ALIGNMENT);
	}
	return at == end;
}

struct part *packet_next(const struct packet *packet, const struct part *part)
{
	char *next =
	        part ? (char *)part_bytes(part) + align_up(part->size, ALIGNMENT) : packet->bytes.base + FIRST_PART;

	return next < packet->bytes.base + packet->bytes.used ? (struct part *)next : NULL;
}

struct part *packet_find(const struct packet *packet, enum part_kind kind, uint64_t key)
{
	struct part *part = NULL;

	while ((part = packet_next(packet, part)) && (part->kind != kind || part->key != key))
		continue;
	return part;
}

const char *packet_string(const struct packet *packet, enum part_kind kind, uint64_t key)
{
	const struct part *part = packet_find(packet, kind, key);
	const char *string = part ? part_bytes(part) : NULL;

	return part && part->size && !string[part->size - 1] ? string : NULL;
}

int packet_descriptor(const struct packet *packet, int key)
{
	unsigned index = 0;

	for (const struct part *part = NULL; index < packet->descriptor_count && (part = packet_next(packet, part));) {
		if (part->kind == PART_DESCRIPTOR && part->key == (uint64_t)key)
			return packet->descriptors[index];
		index += part->kind == PART_DESCRIPTOR;
	}
	return -EBADF;
}

void packet_close(struct packet *packet, int spared)
{
	while (packet->descriptor_count)
		if (packet->descriptors[--packet->descriptor_count] != spared)
			raw_close(&packet->descriptors[packet->descriptor_count]);
}

/* Only these two requests are delegated. Others point to structures that hold pointers or descriptors. */
static size_t ioctl_size(uint32_t request)
{
	return request == FS_IOC_SETFLAGS     ? sizeof(int)
	       : request == FS_IOC_FSSETXATTR ? sizeof(struct fsxattr)
	                                      : SIZE_MAX;
}

size_t argument_size(enum call_id call, unsigned index, const uint64_t arguments[CALL_ARGUMENTS])
{
	const struct buffer *buffer = call_buffer(call, index);

	if (call == CALL_ioctl)
		return ioctl_size((uint32_t)arguments[1]);
	if (buffer->shape != SHAPE_ARRAY || buffer->is_nested || buffer->header || !buffer->size)
		return SIZE_MAX;
	if (buffer->count == COUNT_ONE)
		return buffer->size;
	if (buffer->count != COUNT_BYTES && (buffer->size != 1 || buffer->count > COUNT_RESULT))
		return SIZE_MAX;
	return parameter_value(&spelling_arguments(call_spelling(call))[buffer->argument], arguments[buffer->argument]);
}
