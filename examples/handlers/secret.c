/*
 * No network once a secret has been opened. The mark is the whole sandbox's, since a secret can pass from one process
 * to another through a pipe, a file or an exec.
 */
#include <detox/handler.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>

DETOX_HANDLER(0);

static atomic_int *marked;

const char *detox_init(const char *function, int count, const char *const *arguments, void **state)
{
	(void)function, (void)arguments, (void)state;
	marked = detox_shared(sizeof *marked);
	return count ? "it takes no arguments" : NULL;
}

/* The sandbox is marked before the file is opened, because another thread could use the new descriptor at once. */
long opening(struct detox_call *call, void *state)
{
	(void)state;
	if (!atomic_exchange(marked, 1))
		detox_log("the network is closed, as %s is being opened", detox_path(call, 0));
	return detox_allow(call);
}

/* For every call that connects or sends, so that a connection made earlier is no way out either. */
long sending(struct detox_call *call, void *state)
{
	long fd = detox_get(call, "out_fd") ?: detox_get(call, "fd");
	socklen_t size = sizeof(int);
	int domain = AF_UNSPEC;

	(void)state;
	if (!atomic_load(marked))
		return detox_allow(call);

	long error = detox_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);

	return error == -ENOTSOCK || error == -EBADF || domain == AF_UNIX ? detox_allow(call) : -ENETDOWN;
}
