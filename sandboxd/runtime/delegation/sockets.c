/*
 * Makes the delegated calls that the monitor judges first: those on sockets, and the few others that name no file.
 *
 * A send goes to the supervisor only if it must. The receiver may ask who sent it, as systemd does of a notification.
 */
#include "base/raw.h"
#include "sandboxd/runtime/delegation/ask.h"
#include "sandboxd/runtime/delegation/delegation.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/socket_option.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <signal.h>
#include <sys/un.h>

#define GATHER_LIMIT (8UL << 20)

/* A sendto, a sendmsg, or one message of a sendmmsg. */
struct send {
	const struct call *call;
	int socket;
	unsigned flags;
	struct msghdr message;
	struct iovec whole; /* of a sendto */
};

static long ask(struct asking asking)
{
	long result;

	/* The supervisor resolves the path itself, and a blocked call may have only one descriptor open. */
	if (asking.call->pin && *asking.call->pin >= 0) {
		raw_close(asking.call->pin);
		*asking.call->pin = -1;
	}
	asking.flags |= FLAG_JUDGED;
	ask_supervisor(asking, &result);
	return result;
}

static long send_bytes(const struct send *send, const void *bytes, size_t size)
{
	return SUBSTITUTE(send->call, sendto, (uint64_t)send->socket, (uintptr_t)bytes, size, send->flags);
}

static long send_gathered(const struct send *send, size_t size, size_t offset)
{
	char *copy = memory_take(size + 1);
	long result = copy ? message_gather(copy, size, &send->message, offset) : -ENOBUFS;

	if (!result)
		result = send_bytes(send, copy, size);
	memory_give(copy, size + 1);
	return result;
}

/* As a sendto, which the filter can see to have no address. */
static long send_plainly(const struct send *send)
{
	long length = message_length(&send->message), sent = 0, result;
	struct iovec only;

	if (length < 0)
		return length;
	if (send->message.msg_iovlen == 1)
		return program_read(&only, (uintptr_t)send->message.msg_iov, sizeof only)
		               ?: send_bytes(send, only.iov_base, only.iov_len);
	do {
		result = send_gathered(send, smaller((size_t)(length - sent), GATHER_LIMIT), (size_t)sent);
		sent += result > 0 ? result : 0;
	} while (result == GATHER_LIMIT && sent < length);
	return sent ?: result;
}

/* A unix datagram from a socket that has no name looks the same from any other such socket. */
static bool may_use_other_socket(const struct send *send)
{
	struct sockaddr_un own;
	socklen_t size = sizeof own;
	sa_family_t family;

	return !send->message.msg_controllen &&
	       program_read(&family, (uintptr_t)send->message.msg_name, sizeof family) == 0 && family == AF_UNIX &&
	       RAW(getsockname, send->socket, &own, &size) == 0 && size == sizeof family && own.sun_family == AF_UNIX &&
	       socket_has_option(send->socket, SO_TYPE, SOCK_DGRAM);
}

static long send_through(struct send send, int other)
{
	long error = ask((struct asking){send.call, FLAG_ONLY_CONNECT, other});

	if (RAW(fcntl, send.socket, F_GETFL) & O_NONBLOCK)
		send.flags |= MSG_DONTWAIT;
	send.socket = other;
	return error ?: send_plainly(&send);
}

static long send_by_supervisor(const struct send *send)
{
	long result = ask((struct asking){.call = send->call});

	if (result == -EPIPE && !(send->flags & MSG_NOSIGNAL) &&
	    socket_has_option(send->socket, SO_TYPE, SOCK_STREAM)) {
		siginfo_t info = {.si_signo = SIGPIPE, .si_code = SI_USER};

		info.si_pid = (pid_t)RAW(getpid);
		RAW(rt_tgsigqueueinfo, info.si_pid, RAW(gettid), SIGPIPE, &info);
	}
	return result;
}

static bool is_plain_netlink(struct sockaddr_nl *address, uintptr_t from, size_t size)
{
	return size >= sizeof *address && program_read(address, from, sizeof *address) == 0 &&
	       address->nl_family == AF_NETLINK && !address->nl_pid;
}

/* A netlink socket sends to the kernel by default. */
static bool needs_address(const struct send *send)
{
	struct sockaddr_nl address;

	return send->message.msg_name && send->message.msg_namelen &&
	       !(is_plain_netlink(&address, (uintptr_t)send->message.msg_name, send->message.msg_namelen) &&
	         !address.nl_groups && socket_has_option(send->socket, SO_DOMAIN, AF_NETLINK));
}

static long send_one(const struct send *send)
{
	bool has_address = needs_address(send);

	if (!has_address && !send->message.msg_controllen)
		return send_plainly(send);
	if (!has_address || !may_use_other_socket(send))
		return send_by_supervisor(send);
	temporaries_begin();

	CLEANUP(raw_close) int other = (int)RAW(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);

	return other < 0 ? send_by_supervisor(send) : send_through(*send, other);
}

/* The kernel attaches just these credentials by itself, for a receiver that asks for any. */
static bool has_only_own_credentials(const struct msghdr *message)
{
	struct {
		size_t length;
		int level, type; /* as in struct cmsghdr */
		struct ucred given;
	} control;
	uint32_t users[3], groups[3];

	return message->msg_controllen >= CMSG_LEN(sizeof control.given) && message->msg_controllen <= sizeof control &&
	       program_read(&control, (uintptr_t)message->msg_control, CMSG_LEN(sizeof control.given)) == 0 &&
	       control.length == CMSG_LEN(sizeof control.given) && control.level == SOL_SOCKET &&
	       control.type == SCM_CREDENTIALS && control.given.pid == RAW(getpid) &&
	       RAW(getresuid, users, users + 1, users + 2) == 0 &&
	       RAW(getresgid, groups, groups + 1, groups + 2) == 0 && control.given.uid == users[0] &&
	       control.given.gid == groups[0];
}

static long send_message(const struct call *call)
{
	struct send send = {.call = call, .socket = (int)call->arguments[0], .flags = (unsigned)call->arguments[2]};

	if (program_read(&send.message, call->arguments[1], sizeof send.message) < 0)
		return -EFAULT;
	if (has_only_own_credentials(&send.message))
		send.message.msg_controllen = 0;
	return send_one(&send);
}

/* The monitor passes the messages of a sendmmsg one at a time, each in a copy of its own. */
static long send_vector(const struct call *call)
{
	struct call single = *call;

	if (!(uint32_t)call->arguments[2])
		return RAW(fcntl, call->arguments[0], F_GETFD) < 0 ? -EBADF : 0;
	single.id = CALL_sendmsg;
	single.arguments[2] = call->arguments[3];

	long result = send_message(&single);

	if (result >= 0)
		((struct mmsghdr *)call->arguments[1])->msg_len = (unsigned)result;
	return result < 0 ? result : 1;
}

static long send_to(const struct call *call)
{
	const uint64_t *arguments = call->arguments;
	struct send send = {.call = call,
	                    .socket = (int)arguments[0],
	                    .flags = (unsigned)arguments[3],
	                    .whole = {(void *)arguments[1], arguments[2]}};

	send.message = (struct msghdr){(void *)arguments[4], (socklen_t)arguments[5], &send.whole, 1, NULL, 0, 0};
	return send.message.msg_namelen ? send_one(&send) : send_by_supervisor(&send);
}

/* The kernel gives a netlink socket the PID of whoever binds it, if that is free. */
static long bind_socket(const struct call *call)
{
	struct sockaddr_nl address;
	struct call named = *call;

	if (!is_plain_netlink(&address, call->arguments[1], (uint32_t)call->arguments[2]))
		return ask((struct asking){.call = call});
	address.nl_pid = (uint32_t)RAW(getpid);
	named.arguments[1] = (uintptr_t)&address;
	named.arguments[2] = sizeof address;
	return ask((struct asking){.call = &named}) ? ask((struct asking){.call = call}) : 0;
}

long delegation_make(struct call *call, call_maker *make_here)
{
	switch (call_spelling(call->id)->operation) {
	case OP_sendmsg:
		return call->id == CALL_sendmmsg ? send_vector(call) : send_message(call);
	case OP_sendto:
		return call->arguments[4] ? send_to(call) : make_here(call);
	case OP_bind:
		return bind_socket(call);
	case OP_connect:
	case OP_listen:
		return ask((struct asking){.call = call});
	default:
		break;
	}

	struct call given = *call;
	long result = make_here(call);
	bool is_signal = call->id != CALL_ioctl && call->id != CALL_mq_open;

	if (result != (is_signal ? -EPERM : -EACCES))
		return result;

	long second = ask((struct asking){.call = &given});

	return second == -EACCES ? result : second;
}
