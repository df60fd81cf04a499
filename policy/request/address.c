/* The socket address that a call names, and the connect or bind that a send or listen implies. */
#include "base/raw.h"
#include "policy/request/steps.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/un.h>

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
static void settle_family(struct request *request)
{
	struct sockaddr_in *inet = (void *)&request->address.bytes;
	if (request->call == CALL_connect || (request->call == CALL_bind && inet->sin_addr.s_addr != INADDR_ANY))
		return;
	int domain = AF_UNSPEC;
	socklen_t size = sizeof domain;
	if (RAW(getsockopt, request->arguments[0], SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_INET)
		inet->sin_family = AF_INET;
}

static int copy_address(struct request *request, uintptr_t source, int length)
{
	struct address *address = &request->address;
	if (length < 0 || (size_t)length > sizeof address->bytes)
		return -EINVAL;
	if (!length)
		return 0;
	memset(&address->bytes, 0, sizeof address->bytes);
	if (program_read(&address->bytes, source, (size_t)length) < 0)
		return -EFAULT;
	address->length = (uint32_t)length;
	if (address->bytes.ss_family == AF_UNSPEC)
		settle_family(request);
	else if (address->bytes.ss_family == AF_UNIX && request->needs & NEED_ADDRESS)
		add_socket_path(request);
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
	if (program_read(message, request->arguments[1], sizeof *message) < 0)
		return -EFAULT;
	request->has_struct = true;
	/* Here alone the kernel cuts an address that is too long. */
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
	if (RAW(getsockname, request->arguments[0], &address->bytes, &length) < 0)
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
