/*
 * Copies what a call points to into a request, as its row says. What cannot be read is left out, and the supervisor
 * then gives the kernel a bad pointer, so that errors come in the kernel's order.
 */
#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "policy/core/tables/buffers.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/delegation/ask.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/un.h>

#define VECTOR_LIMIT 1024 /* the kernel's UIO_MAXIOV */
#define CONTROL_LIMIT (20UL << 10)

struct packing {
	struct packet *packet;
	bool has_relative_path, names_own_directory;
};

static bool lend(struct packet *packet, int fd)
{
	if (fd < 0 || descriptor_is_kept(fd) || RAW(fcntl, fd, F_GETFD) < 0)
		return false;
	packet_lend(packet, fd, fd);
	return true;
}

static void *add_memory(struct packet *packet, unsigned key, uintptr_t from, size_t size)
{
	void *copy = size <= PACKET_DATA_SIZE ? packet_add(packet, PART_ARGUMENT, key, NULL, size) : NULL;

	if (!copy || !size || program_read(copy, from, size) == 0)
		return copy;
	packet_take_back(packet, copy);
	return NULL;
}

int descriptor_spelled(const char *path)
{
	static const char streams[][8] = {"stdin", "stdout", "stderr"};
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (unsigned fd = 0; fd < COUNT(streams); fd++)
		if (strcmp(name, streams[fd]) == 0)
			return (int)fd;
	if (name - path < 3 || memcmp(name - 3, "fd/", 3) != 0)
		return -1;
	return name_number(name, strlen(name));
}

static bool spells_own_descriptors(const char *path, size_t length)
{
	static const char directories[][24] = {"/dev/fd/", "/proc/self/fd/", "/proc/thread-self/fd/"};

	for (size_t i = 0; i < COUNT(directories); i++)
		if (length == strlen(directories[i]) && memcmp(path, directories[i], length) == 0)
			return true;
	return false;
}

/*
 * Lends what a link in /proc that the path may go through stands for. A number that the program does not have may be
 * one of the runtime's, so it is changed into a name that is missing there.
 */
static void note_path(struct packing *packing, char *path)
{
	const char *before = "";

	packing->has_relative_path |= path[0] != '/';
	lend(packing->packet, descriptor_spelled(path));
	for (char *name = path, *end; name; before = name, name = end ? end + 1 : NULL) {
		end = strchr(name, '/');

		size_t length = end ? (size_t)(end - name) : strlen(name);
		int fd = strncmp(before, "fd/", 3) == 0 ? name_number(name, length) : -1;

		if (fd >= 0 && !lend(packing->packet, fd) && spells_own_descriptors(path, (size_t)(name - path)))
			*name = '-';
		packing->names_own_directory |= length == 3 && memcmp(name, "cwd", 3) == 0;
		if (length == 3 && memcmp(name, "exe", 3) == 0)
			packet_lend(packing->packet, LENT_PROGRAM, descriptor(DESCRIPTOR_PROGRAM));
	}
}

static void add_string(struct packing *packing, unsigned index, uintptr_t from, bool is_path)
{
	char copy[PATH_MAX];
	long length = program_read_string(copy, from, sizeof copy);
	char *added = length < 0 ? NULL : packet_add(packing->packet, PART_ARGUMENT, index, copy, (size_t)length + 1);

	if (length == -ENAMETOOLONG)
		add_memory(packing->packet, index, from, PATH_MAX);
	if (added && is_path)
		note_path(packing, added);
}

static void add_address(struct packing *packing, unsigned key, uintptr_t from, size_t size)
{
	const struct sockaddr_un *local = add_memory(packing->packet, key, from, size);

	if (local && size > offsetof(struct sockaddr_un, sun_path) && local->sun_family == AF_UNIX)
		packing->has_relative_path |= local->sun_path[0] && local->sun_path[0] != '/';
}

long message_length(const struct msghdr *message)
{
	size_t total = 0;

	if (message->msg_iovlen > VECTOR_LIMIT)
		return -EMSGSIZE;
	for (size_t i = 0; i < message->msg_iovlen; i++) {
		struct iovec part;

		if (program_read(&part, (uintptr_t)&message->msg_iov[i], sizeof part) < 0)
			return -EFAULT;
		if ((long)part.iov_len < 0)
			return -EINVAL;
		total = smaller(total + part.iov_len, INT32_MAX);
	}
	return (long)total;
}

int message_gather(char *to, size_t size, const struct msghdr *message, size_t offset)
{
	for (size_t i = 0; size && i < message->msg_iovlen; i++) {
		struct iovec part;

		if (program_read(&part, (uintptr_t)&message->msg_iov[i], sizeof part) < 0)
			return -EFAULT;

		size_t skipped = smaller(offset, part.iov_len), taken = smaller(size, part.iov_len - skipped);

		if (taken && program_read(to, (uintptr_t)part.iov_base + skipped, taken) < 0)
			return -EFAULT;
		to += taken;
		size -= taken;
		offset -= skipped;
	}
	return size ? -EFAULT : 0;
}

static int lend_rights(struct packet *packet, const char *control, size_t size)
{
	for (size_t at = 0; at + sizeof(struct cmsghdr) <= size;) {
		const struct cmsghdr *header = (const struct cmsghdr *)(control + at);

		if (header->cmsg_len < sizeof *header || header->cmsg_len > size - at)
			break;
		for (size_t fd = sizeof *header; fd + sizeof(int) <= header->cmsg_len; fd += sizeof(int))
			if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
			    !lend(packet, *(const int *)(control + at + fd)))
				return -EBADF;
		at += CMSG_ALIGN(header->cmsg_len);
	}
	return 0;
}

static size_t cut_data(struct packet *packet, size_t size)
{
	if (packet_header(packet)->flags & FLAG_ONLY_CONNECT)
		return 0;
	if (size > PACKET_DATA_SIZE)
		packet_header(packet)->flags |= FLAG_DATA_CUT;
	return smaller(size, PACKET_DATA_SIZE);
}

static int add_message(struct packing *packing, uintptr_t from)
{
	struct packet *packet = packing->packet;
	struct msghdr message;
	long length = program_read(&message, from, sizeof message) ?: message_length(&message);

	if (length < 0)
		return (int)length;
	if (message.msg_controllen > CONTROL_LIMIT)
		return -ENOBUFS;
	if (message.msg_name && message.msg_namelen) {
		add_address(packing, PIECE_NAME, (uintptr_t)message.msg_name,
		            smaller(message.msg_namelen, sizeof(struct sockaddr_storage)));
		if (!packet_find(packet, PART_ARGUMENT, PIECE_NAME))
			return -EFAULT;
	}

	size_t size = cut_data(packet, (size_t)length);
	char *data = packet_add(packet, PART_ARGUMENT, PIECE_DATA, NULL, size);
	char *control = add_memory(packet, PIECE_CONTROL, (uintptr_t)message.msg_control, message.msg_controllen);

	if (!data || !control || message_gather(data, size, &message, 0) < 0)
		return packet->is_full ? -EMSGSIZE : -EFAULT;
	return lend_rights(packet, control, message.msg_controllen);
}

static int add_argument(struct packing *packing, enum call_id call, unsigned index, uint64_t *arguments)
{
	const struct buffer *buffer = call_buffer(call, index);
	enum value_kind kind = spelling_arguments(call_spelling(call))[index].kind;

	if (buffer->shape == SHAPE_MESSAGE)
		return add_message(packing, arguments[index]);
	if (buffer->direction == BUFFER_NONE || buffer->direction == BUFFER_OUT || !arguments[index])
		return 0;
	if (call == CALL_sendto && index == 1)
		arguments[2] = cut_data(packing->packet, arguments[2]);
	if (buffer->shape == SHAPE_STRING)
		add_string(packing, index, arguments[index], kind == VALUE_PATH);
	else if (kind == VALUE_ADDRESS)
		add_address(packing, index, arguments[index], argument_size(call, index, arguments));
	else
		add_memory(packing->packet, index, arguments[index], argument_size(call, index, arguments));
	return 0;
}

static unsigned options_of_result(const struct packet *packet, const struct call *call)
{
	const struct part *how = call->id == CALL_openat2 ? packet_find(packet, PART_ARGUMENT, 2) : NULL;
	struct act act;

	act_fill(&act, call->id, call->arguments);
	if (act.operation != OP_open)
		return call->id == CALL_mq_open ? CHANNEL_OPENS | CHANNEL_CLOSE_ON_EXEC : 0;

	uint64_t flags =
	        how && how->size >= sizeof flags ? *(const uint64_t *)part_bytes(how) : act.fields[FIELD_open_flags];

	return CHANNEL_OPENS | (flags & O_CLOEXEC ? CHANNEL_CLOSE_ON_EXEC : 0);
}

int pack_call(struct packet *packet, const struct asking *asking)
{
	const struct call *call = asking->call;
	uint64_t *arguments = packet_header(packet)->arguments;
	struct packing packing = {.packet = packet};
	bool names_directory = false, names_working_directory = false;

	if (asking->flags & FLAG_ONLY_CONNECT)
		packet_lend(packet, (int)arguments[0], asking->socket);
	for (unsigned i = 0; i < call_spelling(call->id)->count; i++) {
		int error = add_argument(&packing, call->id, i, arguments);

		if (error)
			return error;
		if (!(call_descriptor_arguments(call->id) >> i & 1))
			continue;
		lend(packet, (int)arguments[i]);
		if (i + 1 < call_spelling(call->id)->count &&
		    spelling_arguments(call_spelling(call->id))[i + 1].kind == VALUE_PATH &&
		    call->id != CALL_inotify_add_watch) {
			names_directory = true;
			names_working_directory |= (int)arguments[i] == AT_FDCWD;
		}
	}
	/* Under RESOLVE_IN_ROOT an absolute path starts there too. */
	packing.has_relative_path |= call->id == CALL_openat2;
	packing.names_own_directory |= packing.has_relative_path && (names_working_directory || !names_directory);
	return (int)options_of_result(packet, call) | (packing.names_own_directory ? CHANNEL_LENDS_DIRECTORY : 0);
}

long unpack_output(const struct packet *reply, const struct call *call, long result)
{
	for (const struct part *part = NULL; (part = packet_next(reply, part));)
		if (part->kind == PART_ARGUMENT && part->key < CALL_ARGUMENTS &&
		    program_write(call->arguments[part->key], part_bytes(part), part->size) < 0)
			return -EFAULT;
	return result;
}
