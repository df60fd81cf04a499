/* Reads the socket address that a call names, and adds the act for an implied connect or bind. */
#include "base/raw.h"
#include "policy/core/request/readers.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/un.h>

#define CONTROL_LIMIT (1UL << 20) /* well above the kernel's optmem_max */
#define FIRST_MULTICAST_BYTE 224

static int socket_of(const struct request *request)
{
	return request->task->descriptor(request->task, (int)request->arguments[0]);
}

static void add_socket_path(struct request *request)
{
	const struct sockaddr_un *local = (const void *)&request->address.bytes;
	size_t start = offsetof(struct sockaddr_un, sun_path);
	if (request->address.length <= start || !local->sun_path[0])
		return;
	struct path *path = request_next_path(request);
	path->follow = request->call != CALL_bind;
	path->given_length = strnlen(local->sun_path, sizeof local->sun_path);
	memcpy(path->given, local->sun_path, path->given_length);
	path->given[path->given_length] = '\0';
	request->path_count++;
}

/* An IPv4 socket takes AF_UNSPEC for AF_INET in a send, and in a bind to the wildcard. In a connect it disconnects. */
static void fill_in_family(struct request *request)
{
	struct sockaddr_in *inet = (void *)&request->address.bytes;
	if (request->call == CALL_connect || (request->call == CALL_bind && inet->sin_addr.s_addr != INADDR_ANY))
		return;
	int domain = AF_UNSPEC;
	socklen_t size = sizeof domain;
	if (RAW(getsockopt, socket_of(request), SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_INET)
		inet->sin_family = AF_INET;
}

/* The IPv4 part of an address of either family, or NULL. */
static struct in_addr *ipv4_of(struct sockaddr_storage *address)
{
	struct in6_addr *six = &((struct sockaddr_in6 *)address)->sin6_addr;

	if (address->ss_family == AF_INET)
		return &((struct sockaddr_in *)address)->sin_addr;
	return address->ss_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six) ? (struct in_addr *)&six->s6_addr[12] : NULL;
}

/* The IPv4 source that a message's IP_PKTINFO or IPV6_PKTINFO asks for. The last one counts, as in the kernel. */
static void read_asked_source(const struct request *request, struct in_addr *source)
{
	const struct msghdr *message = &request->message;
	union {
		struct cmsghdr header;
		struct {
			char before_data[CMSG_LEN(0)];
			union {
				struct in_pktinfo four;
				struct in6_pktinfo six;
			};
		};
	} item;
	size_t size = smaller(message->msg_controllen, CONTROL_LIMIT);

	for (size_t at = 0; at + sizeof item.header <= size; at += CMSG_ALIGN(item.header.cmsg_len)) {
		if (request_copy(request, &item, (uintptr_t)message->msg_control + at,
		                 smaller(sizeof item, size - at)) < 0 ||
		    item.header.cmsg_len < sizeof item.header || item.header.cmsg_len > size - at)
			return;
		if (item.header.cmsg_level == IPPROTO_IP && item.header.cmsg_type == IP_PKTINFO &&
		    item.header.cmsg_len >= CMSG_LEN(sizeof item.four))
			*source = item.four.ipi_spec_dst;
		if (item.header.cmsg_level == IPPROTO_IPV6 && item.header.cmsg_type == IPV6_PKTINFO &&
		    item.header.cmsg_len >= CMSG_LEN(sizeof item.six) && IN6_IS_ADDR_V4MAPPED(&item.six.ipi6_addr))
			memcpy(source, &item.six.ipi6_addr.s6_addr[12], sizeof *source);
	}
}

/*
 * For the destination 0.0.0.0 the kernel takes the source address, and for :: from a v4-mapped source it takes
 * 127.0.0.1. The copy is given that address. If there is no source, the wildcard stays: it means the loopback address.
 */
static void fill_in_wildcard(struct request *request)
{
	struct sockaddr_storage *to = &request->address.bytes, from = {0};
	struct in6_addr *six = &((struct sockaddr_in6 *)to)->sin6_addr;
	struct in_addr *four = ipv4_of(to);
	socklen_t size = sizeof from;

	if (!(four ? four->s_addr == INADDR_ANY : to->ss_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(six)) ||
	    RAW(getsockname, socket_of(request), &from, &size) < 0)
		return;
	if (!four) {
		if (from.ss_family == AF_INET6 && ipv4_of(&from))
			*six = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, IN_LOOPBACKNET, 0, 0, 1}};
		return;
	}
	/* A socket that is bound to a multicast or broadcast address has no source. */
	if (ipv4_of(&from) && *(const uint8_t *)ipv4_of(&from) < FIRST_MULTICAST_BYTE)
		*four = *ipv4_of(&from);
	if (request->has_struct)
		read_asked_source(request, four);
}

void address_use_loopback(struct address *address)
{
	struct in6_addr *six = &((struct sockaddr_in6 *)&address->bytes)->sin6_addr;
	struct in_addr *four = ipv4_of(&address->bytes);

	if (four && four->s_addr == INADDR_ANY)
		memcpy(four, (uint8_t[]){IN_LOOPBACKNET, 0, 0, 1}, sizeof *four);
	else if (address->bytes.ss_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(six))
		six->s6_addr[15] = 1;
}

static int copy_address(struct request *request, uintptr_t source, int length)
{
	struct address *address = &request->address;
	if (length < 0 || (size_t)length > sizeof address->bytes)
		return -EINVAL;
	if (!length)
		return 0;
	memset(&address->bytes, 0, sizeof address->bytes);
	if (request_copy(request, &address->bytes, source, (size_t)length) < 0)
		return -EFAULT;
	address->length = (uint32_t)length;
	if (address->bytes.ss_family == AF_UNSPEC)
		fill_in_family(request);
	else if (address->bytes.ss_family == AF_UNIX && request->needs & NEED_ADDRESS)
		add_socket_path(request);
	if (request->call != CALL_bind && request->needs & NEED_ADDRESS)
		fill_in_wildcard(request);
	return 0;
}

/* connect and bind have the same fields. */
static void add_act(struct request *request, enum operation_id operation, uintptr_t address)
{
	struct act *act = &request->acts[request->act_count++];
	*act = (struct act){.operation = operation};
	act->fields[FIELD_connect_fd] = (uint64_t)(int)request->arguments[0];
	act->fields[FIELD_connect_addr] = address;
	act->fields[FIELD_connect_addrlen] = request->address.length;
}

static int read_destination(struct request *request, uintptr_t source, int length)
{
	int error = source ? copy_address(request, source, length) : 0;
	if (request->address.length)
		add_act(request, OP_connect, source);
	return error;
}

static int read_message(struct request *request)
{
	struct msghdr *message = &request->message;
	if (request_copy(request, message, request->arguments[1], sizeof *message) < 0)
		return -EFAULT;
	request->has_struct = true;
	/* The kernel cuts a message's address that is too long. In the other calls it refuses one. */
	int length = (int)message->msg_namelen;
	if (length > (int)sizeof request->address.bytes)
		length = sizeof request->address.bytes;
	return read_destination(request, (uintptr_t)message->msg_name, length);
}

/* The kernel binds a socket that has no port when it starts to listen. */
static void read_listener(struct request *request)
{
	struct address *address = &request->address;
	socklen_t length = sizeof address->bytes;
	memset(&address->bytes, 0, sizeof address->bytes);
	if (RAW(getsockname, socket_of(request), &address->bytes, &length) < 0)
		return;
	/* The port is at the same place in both families. */
	const struct sockaddr_in *inet = (const void *)&address->bytes;
	if ((inet->sin_family != AF_INET && inet->sin_family != AF_INET6) || inet->sin_port)
		return;
	address->length = length;
	add_act(request, OP_bind, (uintptr_t)&address->bytes);
}

int request_read_address(struct request *request)
{
	const uint64_t *arguments = request->arguments;
	switch (request->call) {
	case CALL_listen:
		read_listener(request);
		return 0;
	case CALL_sendto:
		return read_destination(request, arguments[4], (int)arguments[5]);
	case CALL_sendmsg:
		return read_message(request);
	case CALL_sendmmsg:
		return (uint32_t)arguments[2] ? read_message(request) : 0;
	default:
		return request->needs & NEED_ADDRESS ? copy_address(request, arguments[1], (int)arguments[2]) : 0;
	}
}
