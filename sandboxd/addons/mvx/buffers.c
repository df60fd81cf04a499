#include "sandboxd/addons/mvx/buffers.h"

#include "base/raw.h"
#include "policy/core/tables/buffers.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <asm/ioctls.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

#define LARGEST_TRANSFER 0x7ffff000UL /* the kernel moves no more in one call */
#define COMPARED_POLLS 16
#define TERMIOS_SIZE 36
#define TERMIOS2_SIZE 44
#define GET_TERMIOS2 0x802c542a
#define CLONE_FILE 0x40049409
#define INTERFACE_REQUEST_SIZE 40

/* The third argument of an ioctl or an fcntl. A number has no direction, and a size if the kernel reads it. */
struct command {
	uint32_t number;
	uint8_t direction, size;
};

/* clang-format off */
#define NOTHING(name) {name, BUFFER_NONE, 0}
#define NUMBER(name) {name, BUFFER_NONE, 4}
static const struct command ioctls[] = {
	{FIONREAD, BUFFER_OUT, 4}, {FIONBIO, BUFFER_IN, 4}, {FIOASYNC, BUFFER_IN, 4}, NOTHING(FIOCLEX), NOTHING(FIONCLEX),
	{TCGETS, BUFFER_OUT, TERMIOS_SIZE}, {TCSETS, BUFFER_IN, 16}, {TCSETSW, BUFFER_IN, 16}, {TCSETSF, BUFFER_IN, 16},
	{GET_TERMIOS2, BUFFER_OUT, TERMIOS2_SIZE}, {TIOCGWINSZ, BUFFER_OUT, 8}, {TIOCSWINSZ, BUFFER_IN, 4},
	{TIOCGPGRP, BUFFER_OUT, 4}, {TIOCSPGRP, BUFFER_IN, 4}, {TIOCOUTQ, BUFFER_OUT, 4}, {TIOCGPTN, BUFFER_OUT, 4},
	{TIOCSPTLCK, BUFFER_IN, 4}, NOTHING(TIOCNOTTY), NUMBER(TIOCSCTTY), NUMBER(TCFLSH), NUMBER(TCSBRK), NUMBER(CLONE_FILE),
	{SIOCGIFINDEX, BUFFER_OUT, INTERFACE_REQUEST_SIZE}, {SIOCGIFNAME, BUFFER_OUT, INTERFACE_REQUEST_SIZE},
	{SIOCGIFFLAGS, BUFFER_OUT, INTERFACE_REQUEST_SIZE}, {SIOCGIFMTU, BUFFER_OUT, INTERFACE_REQUEST_SIZE},
};
static const struct command fcntls[] = {
	NUMBER(F_DUPFD), NUMBER(F_DUPFD_CLOEXEC), NUMBER(F_SETFD), NUMBER(F_SETFL), NUMBER(F_SETOWN), NUMBER(F_SETSIG),
	NUMBER(F_SETLEASE), NUMBER(F_NOTIFY), NUMBER(F_SETPIPE_SZ), NUMBER(F_ADD_SEALS),
	{F_GETLK, BUFFER_OUT, sizeof(struct flock)}, {F_OFD_GETLK, BUFFER_OUT, sizeof(struct flock)},
	{F_SETLK, BUFFER_IN, 4}, {F_SETLKW, BUFFER_IN, 4}, {F_OFD_SETLK, BUFFER_IN, 4}, {F_OFD_SETLKW, BUFFER_IN, 4},
	{F_GETOWN_EX, BUFFER_OUT, 8}, {F_SETOWN_EX, BUFFER_IN, 8},
};
/* clang-format on */

/* What the table says of a call's arguments, in the form that is fastest to use. Sets have a bit for each. */
static FROZEN struct outline {
	uint8_t numbers, pointers, inputs, outputs;
	uint8_t unused_bits[CALL_ARGUMENTS], is_signed;
} outlines[CALL_COUNT];

static const struct command *command_in(const struct command *commands, size_t count, uint32_t number)
{
	for (size_t i = 0; i < count; i++)
		if (commands[i].number == number)
			return &commands[i];
	return NULL;
}

bool ioctl_is_known(uint32_t request)
{
	return command_in(ioctls, COUNT(ioctls), request);
}

static inline struct buffer buffer_of(enum call_id call, const uint64_t *arguments, unsigned index)
{
	if (index != 2 || (call != CALL_ioctl && call != CALL_fcntl))
		return *call_buffer(call, index);

	const struct command *command = call == CALL_ioctl ? command_in(ioctls, COUNT(ioctls), (uint32_t)arguments[1])
	                                                   : command_in(fcntls, COUNT(fcntls), (uint32_t)arguments[1]);

	if (!command || !command->size)
		return (struct buffer){.direction = BUFFER_VARIES};
	return (struct buffer){.direction = command->direction, .size = command->size, .item = ITEM_option};
}

bool buffers_are_known(enum call_id call)
{
	for (unsigned i = 0; call != CALL_ioctl && call != CALL_fcntl && i < CALL_ARGUMENTS; i++) {
		const struct buffer *buffer = call_buffer(call, i);

		if (buffer->direction > BUFFER_INOUT ||
		    (buffer->is_nested && buffer->shape != SHAPE_MESSAGE && buffer->item != ITEM_sigset_pointer &&
		     buffer->item != ITEM_sigevent))
			return false;
	}
	return true;
}

static struct outline outline_for(enum call_id call, const uint64_t *arguments)
{
	const struct spelling *spelling = call_spelling(call);
	struct outline outline = {0};

	for (unsigned i = 0; i < spelling->count; i++) {
		const struct parameter *parameter = spelling_arguments(spelling) + i;
		struct buffer buffer = buffer_of(call, arguments, i);
		bool is_command = buffer.direction == BUFFER_NONE && buffer.item == ITEM_option;
		bool is_pointer = buffer.direction != BUFFER_NONE && buffer.direction <= BUFFER_INOUT;
		bool holds_pointers = buffer.shape == SHAPE_VECTOR || buffer.shape == SHAPE_MESSAGE;

		outline.unused_bits[i] = is_command ? 32 : 64 - parameter->bits;
		outline.is_signed |= parameter->is_signed << i;
		outline.numbers |= (is_command || (buffer.direction == BUFFER_NONE && parameter->kind <= VALUE_FD))
		                   << i;
		outline.pointers |= is_pointer << i;
		outline.inputs |= (is_pointer && (buffer.direction != BUFFER_OUT || holds_pointers)) << i;
		outline.outputs |= (is_pointer && (buffer.direction != BUFFER_IN || buffer.item == ITEM_mmsghdr)) << i;
	}
	return outline;
}

void buffers_start(void)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		outlines[call] = outline_for(call, (const uint64_t[CALL_ARGUMENTS]){0});
	/* Its output repeats its result, and a sanitizer asks for that where the program does not. */
	outlines[CALL_time].outputs = 0;
}

static inline const struct outline *outline_of(enum call_id call, const uint64_t *arguments, struct outline *special)
{
	if (call != CALL_ioctl && call != CALL_fcntl)
		return &outlines[call];
	*special = outline_for(call, arguments);
	return special;
}

static inline uint64_t value_of(const struct outline *outline, const uint64_t *arguments, unsigned index)
{
	unsigned unused = outline->unused_bits[index];
	uint64_t high = arguments[index] << unused;

	return outline->is_signed >> index & 1 ? (uint64_t)((int64_t)high >> unused) : high >> unused;
}

void compared_arguments(enum call_id call, const uint64_t *arguments, uint64_t compared[CALL_ARGUMENTS])
{
	struct outline special;
	const struct outline *outline = outline_of(call, arguments, &special);

	__builtin_memset(compared, 0, CALL_ARGUMENTS * sizeof *compared);
	for (unsigned left = outline->numbers; left; left &= left - 1)
		compared[__builtin_ctz(left)] = value_of(outline, arguments, __builtin_ctz(left));
	for (unsigned left = outline->pointers; left; left &= left - 1)
		compared[__builtin_ctz(left)] = arguments[__builtin_ctz(left)] != 0;
}

static uint64_t integer_argument(const struct walker *walker, unsigned index)
{
	return value_of(&outlines[walker->call], walker->arguments, index);
}

static uint64_t count_of(const struct walker *walker, struct buffer buffer, uintptr_t address, long result)
{
	uint32_t count = 0;

	switch (buffer.count) {
	case COUNT_ONE:
		return 1;
	case COUNT_RESULT:
		return smaller(result < 0 ? 0 : result, integer_argument(walker, buffer.argument));
	case COUNT_POINTED:
		(void)!program_read(&count, walker->arguments[buffer.argument], sizeof count);
		return count;
	case COUNT_INSIDE:
		(void)!program_read(&count, address + buffer.argument, sizeof count);
		return count;
	default:
		return (int64_t)integer_argument(walker, buffer.argument) < 0
		               ? 0
		               : integer_argument(walker, buffer.argument);
	}
}

static size_t size_of(struct buffer buffer, uint64_t count)
{
	count = smaller(count, LARGEST_TRANSFER);
	if (buffer.count == COUNT_BYTES)
		return count;
	if (buffer.shape == SHAPE_BITS)
		return align_up(count, 64) / 8;
	return smaller(buffer.header + count * buffer.size, LARGEST_TRANSFER);
}

/* Visits what lies between `from` and `upto`, and moves those on past these bytes. */
static void visit_data(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	size_t start = smaller(walker->from, length), end = smaller(walker->upto, length);

	if (start < end)
		walker->visit(walker, argument, address + start, end - start);
	walker->from -= start;
	walker->upto -= end;
}

static void visit_other(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	if (!walker->is_data_only)
		walker->visit(walker, argument, address, length);
}

static void visit_vector(struct walker *walker, unsigned argument, uintptr_t address, uint64_t count, bool only_lengths)
{
	struct iovec part;

	for (uint64_t i = 0; i < smaller(count, UIO_MAXIOV) && program_read(&part, address, sizeof part) == 0;
	     i++, address += sizeof part)
		if (only_lengths)
			visit_other(walker, argument, address + offsetof(struct iovec, iov_len), sizeof part.iov_len);
		else
			visit_data(walker, argument, (uintptr_t)part.iov_base, part.iov_len);
}

static void visit_string(struct walker *walker, unsigned argument, uintptr_t address)
{
	char part[256];
	size_t length = 0;
	long last;

	while ((last = program_read_string(part, address + length, sizeof part)) == -ENAMETOOLONG)
		length += sizeof part;
	visit_other(walker, argument, address, length + (last < 0 ? 0 : last));
}

static void visit_strings(struct walker *walker, unsigned argument, uintptr_t address)
{
	for (uintptr_t string; program_read(&string, address, sizeof string) == 0 && string; address += sizeof string)
		visit_string(walker, argument, string);
}

static void visit_address(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	struct sockaddr_un copy = {0};
	size_t used = length = smaller(length, sizeof(struct sockaddr_storage));

	(void)!program_read(&copy, address, smaller(length, sizeof copy));
	if (copy.sun_family == AF_INET)
		used = offsetof(struct sockaddr_in, sin_zero);
	if (copy.sun_family == AF_UNIX && copy.sun_path[0])
		for (used = sizeof copy.sun_family; used < sizeof copy && ((const char *)&copy)[used];)
			used++;
	visit_other(walker, argument, address, smaller(used, length));
}

static void visit_sent(struct walker *walker, unsigned argument, const struct msghdr *message)
{
	uintptr_t control = (uintptr_t)message->msg_control;
	struct cmsghdr header;

	visit_vector(walker, argument, (uintptr_t)message->msg_iov, message->msg_iovlen, false);
	if (message->msg_name)
		visit_address(walker, argument, (uintptr_t)message->msg_name, message->msg_namelen);
	for (size_t at = 0;
	     at + sizeof header <= message->msg_controllen && program_read(&header, control + at, sizeof header) == 0 &&
	     header.cmsg_len >= sizeof header && header.cmsg_len <= message->msg_controllen - at;
	     at += CMSG_ALIGN(header.cmsg_len))
		visit_other(walker, argument, control + at, header.cmsg_len);
}

static void visit_messages(struct walker *walker, unsigned argument, struct buffer buffer)
{
	uintptr_t address = walker->arguments[argument];
	uint64_t count = smaller(count_of(walker, buffer, address, UIO_MAXIOV), UIO_MAXIOV);
	struct msghdr message;

	for (; count && program_read(&message, address, sizeof message) == 0; count--, address += buffer.size)
		if (buffer.direction == BUFFER_IN)
			visit_sent(walker, argument, &message);
		else
			visit_vector(walker, argument, (uintptr_t)message.msg_iov, message.msg_iovlen, true);
}

static void visit_array(struct walker *walker, unsigned argument, struct buffer buffer)
{
	uintptr_t address = walker->arguments[argument];
	uint64_t count = count_of(walker, buffer, address, 0);

	switch (buffer.item) {
	case ITEM_char:
		visit_data(walker, argument, address, size_of(buffer, count));
		break;
	case ITEM_sockaddr:
		visit_address(walker, argument, address, count);
		break;
	case ITEM_pollfd:
		for (uint64_t i = 0; i < smaller(count, COMPARED_POLLS); i++)
			visit_other(walker, argument, address + i * buffer.size, offsetof(struct pollfd, revents));
		break;
	case ITEM_epoll_event:
		if ((int)walker->arguments[1] != EPOLL_CTL_DEL)
			visit_other(walker, argument, address, sizeof(uint32_t));
		break;
	case ITEM_clone_args:
		visit_other(walker, argument, address, sizeof(uint64_t));
		break;
	/* Programs leave parts of these unset, or put pointers in them. */
	case ITEM_socklen:
	case ITEM_siginfo:
	case ITEM_sigevent:
	case ITEM_sigset_pointer:
	case ITEM_timex:
	case ITEM_mq_attr:
	case ITEM_sched_attr:
		break;
	default:
		visit_other(walker, argument, address, size_of(buffer, count));
	}
}

static void visit_input(struct walker *walker)
{
	struct outline special;

	for (unsigned left = outline_of(walker->call, walker->arguments, &special)->inputs; left; left &= left - 1) {
		unsigned i = __builtin_ctz(left);
		struct buffer buffer = buffer_of(walker->call, walker->arguments, i);
		uintptr_t address = walker->arguments[i];

		if (!address)
			continue;
		if (buffer.shape == SHAPE_VECTOR)
			visit_vector(walker, i, address, count_of(walker, buffer, address, 0),
			             buffer.direction == BUFFER_OUT);
		else if (buffer.shape == SHAPE_MESSAGE)
			visit_messages(walker, i, buffer);
		else if (buffer.shape == SHAPE_STRING)
			visit_string(walker, i, address);
		else if (buffer.shape == SHAPE_STRINGS)
			visit_strings(walker, i, address);
		else
			visit_array(walker, i, buffer);
	}
}

void buffers_input(struct walker *walker, bool is_whole)
{
	walker->from = 0;
	walker->upto = is_whole || walker->call == CALL_sendmmsg ? LARGEST_TRANSFER : EARLY_DATA;
	walker->is_data_only = false;
	visit_input(walker);
}

void buffers_late_input(struct walker *walker, long result)
{
	if (result <= (long)EARLY_DATA)
		return;
	walker->from = EARLY_DATA;
	walker->upto = result;
	walker->is_data_only = true;
	visit_input(walker);
}

#define VISIT_MEMBER(address, type, member)                                                                            \
	walker->visit(walker, argument, (address) + offsetof(type, member), sizeof(((type *)0)->member))

/* A follower still has its own lengths in the header, which say how much room there is. So they are visited last. */
static void visit_received(struct walker *walker, unsigned argument, uintptr_t address, size_t length)
{
	struct msghdr message;

	if (program_read(&message, address, sizeof message) < 0)
		return;
	walker->upto = length;
	visit_vector(walker, argument, (uintptr_t)message.msg_iov, message.msg_iovlen, false);
	walker->visit(walker, argument, (uintptr_t)message.msg_name, message.msg_name ? message.msg_namelen : 0);
	walker->visit(walker, argument, (uintptr_t)message.msg_control, message.msg_controllen);
	VISIT_MEMBER(address, struct msghdr, msg_namelen);
	VISIT_MEMBER(address, struct msghdr, msg_controllen);
	VISIT_MEMBER(address, struct msghdr, msg_flags);
}

static void visit_several_messages(struct walker *walker, unsigned argument, bool are_received, long count)
{
	for (long i = 0; i < count; i++) {
		uintptr_t address = walker->arguments[argument] + i * sizeof(struct mmsghdr);
		uint32_t length = 0;

		VISIT_MEMBER(address, struct mmsghdr, msg_len);
		if (are_received &&
		    program_read(&length, address + offsetof(struct mmsghdr, msg_len), sizeof length) == 0)
			visit_received(walker, argument, address, length);
	}
}

/* An interrupted call may tell how much time was left. */
void buffers_output(struct walker *walker, long result)
{
	struct outline special;

	walker->from = 0;
	for (unsigned left = outline_of(walker->call, walker->arguments, &special)->outputs; left; left &= left - 1) {
		unsigned i = __builtin_ctz(left);
		struct buffer buffer = buffer_of(walker->call, walker->arguments, i);
		uintptr_t address = walker->arguments[i];
		bool is_time = buffer.item == ITEM_timespec || buffer.item == ITEM_timeval;

		if (!address || (raw_failed(result) && (result != -EINTR || !is_time)))
			continue;
		walker->upto = result;
		if (buffer.item == ITEM_mmsghdr)
			visit_several_messages(walker, i, buffer.direction == BUFFER_OUT, result);
		else if (buffer.shape == SHAPE_MESSAGE)
			visit_received(walker, i, address, result);
		else if (buffer.shape == SHAPE_VECTOR)
			visit_vector(walker, i, address, count_of(walker, buffer, address, 0), false);
		else
			walker->visit(walker, i, address, size_of(buffer, count_of(walker, buffer, address, result)));
	}
}
