/* A handler for each part of the interface. */
#include <detox/handler.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#ifndef FLAGS
#define FLAGS 0
#endif
DETOX_HANDLER(FLAGS);

#define HANDLER(name) long name(struct detox_call *call, __attribute__((unused)) void *state)

static long counted;

const char *detox_init(const char *function, int count, const char *const *arguments, void **state)
{
	*state = (void *)arguments;
	return count && strcmp(arguments[0], "unfit") == 0 ? function : NULL;
}

static const char *first(void *state)
{
	return *(const char **)state;
}

HANDLER(constant)
{
	return 4242;
}

HANDLER(length)
{
	return (long)strlen(first(state));
}

HANDLER(allow)
{
	return detox_allow(call);
}

HANDLER(perform)
{
	return detox_perform(call);
}

HANDLER(deny)
{
	return detox_deny(call);
}

HANDLER(add_one)
{
	long result = detox_perform(call);

	return result == DETOX_RESTART ? result : result + 1;
}

HANDLER(twice)
{
	return detox_perform(call) + detox_perform(call);
}

HANDLER(double_first)
{
	detox_set_argument(call, 0, 2 * detox_argument(call, 0));
	return detox_allow(call);
}

HANDLER(count)
{
	detox_lock();
	return ++counted;
}

HANDLER(count_shared)
{
	return __atomic_add_fetch((long *)detox_shared(sizeof(long)), 1, __ATOMIC_RELAXED);
}

HANDLER(allocate)
{
	for (size_t size = 1; size < 1 << 22; size *= 3) {
		char *block = detox_allocate(size);

		if (!block || (uintptr_t)block % 16 || block[size - 1])
			return 1;
		detox_free(memset(block, 1, size));
	}
	return detox_allocate(SIZE_MAX) || detox_shared(DETOX_SHARED_SIZE + 1) ||
	       detox_read(&counted, 8, 1) != -EFAULT || detox_write((uintptr_t)&counted, "x", 1) != -EFAULT;
}

HANDLER(show)
{
	const struct sockaddr_in *address = detox_copy(call, "addr", NULL);
	const char *const *argv = detox_copy(call, "argv", NULL);

	detox_log("%s %s given=%s path=%s flags=%lx port=%d last=%s", detox_name(call), detox_operation(call),
	          (const char *)detox_copy(call, "path", NULL) ?: "-", detox_path(call, 0) ?: "-",
	          detox_get(call, "flags"), address ? __builtin_bswap16(address->sin_port) : 0,
	          argv && argv[1] ? argv[1] : "-");
	return detox_allow(call);
}

HANDLER(trace)
{
	uintptr_t addresses[16];
	char name[128];
	size_t depth = detox_backtrace(call, addresses, 16);

	for (size_t i = 0; i < depth && addresses[0] == detox_site(call); i++) {
		detox_describe(addresses[i], name, sizeof name);
		detox_log("%s", name);
	}
	return detox_allow(call);
}

HANDLER(send_to)
{
	int error = detox_set_path(call, 0, first(state));

	return error ? error : detox_allow(call);
}

/* Does what a racing thread might: changes the path in the program's memory once it has been shown. */
HANDLER(scribble)
{
	detox_path(call, 0);
	detox_write(detox_get(call, "path"), first(state), strlen(first(state)) + 1);
	return detox_allow(call);
}

/* Likewise, puts another link in the place of the one that the call names. */
HANDLER(swap_link)
{
	detox_syscall(SYS_renameat2, AT_FDCWD, first(state), AT_FDCWD, detox_copy(call, "path", NULL));
	return detox_allow(call);
}

HANDLER(own_read)
{
	long fd = detox_syscall(SYS_openat, AT_FDCWD, first(state), O_RDONLY);
	char byte = 0;

	detox_syscall(SYS_read, fd, &byte, 1);
	detox_syscall(SYS_close, fd);
	return fd < 0 ? 0 : byte;
}

HANDLER(own_session)
{
	return detox_syscall(SYS_getsid, 0);
}

HANDLER(own_fork)
{
	return detox_syscall(SYS_clone, 17 /* SIGCHLD */, 0);
}

HANDLER(own_wait)
{
	return detox_syscall_blocking(SYS_read, detox_argument(call, 0), detox_argument(call, 1),
	                              detox_argument(call, 2));
}

/* Uses all the stack that the manual promises. */
HANDLER(deep)
{
	volatile char room[128 << 10];

	for (size_t at = 0; at < sizeof room; at += 1024)
		room[at] = 1;
	return detox_perform(call) + room[0] - 1;
}

/* Has the result put in its own memory, and passes it on from there. */
HANDLER(own_name)
{
	struct utsname name;

	detox_set_argument(call, 0, (long)&name);
	return detox_perform(call) ?: detox_write(detox_argument(call, 0), &name, sizeof name);
}

HANDLER(rename_host)
{
	uintptr_t name = detox_argument(call, 0) + offsetof(struct utsname, nodename);

	return detox_perform(call) ?: detox_write(name, first(state), strlen(first(state)) + 1);
}

HANDLER(own_old_mask)
{
	static uint64_t mask;

	detox_set_argument(call, 2, (long)&mask);
	return detox_perform(call) ?: detox_write((uintptr_t)&mask, &mask, sizeof mask) + EFAULT;
}

HANDLER(lend_stack)
{
	char room[8];

	return detox_set_argument(call, 0, (long)room);
}

/* Every other time, it finds a signal waiting. */
HANDLER(signalled)
{
	if (++counted % 2)
		detox_syscall(SYS_tkill, detox_syscall(SYS_gettid), SIGWINCH);

	long result = detox_syscall_blocking(SYS_getpid);

	return result == DETOX_RESTART ? result : detox_perform(call) + (counted % 2 ? 0 : 1);
}

HANDLER(formats)
{
	detox_log("%p %s %03d%% %.*s %zx", (void *)0x123456789ab, detox_path(call, 0), 7, 2, "abc", sizeof(long));
	detox_log("%-5s %s", "a", "b");
	return 0;
}

HANDLER(null)
{
	return *(volatile long *)counted;
}

HANDLER(trap)
{
	__builtin_trap();
}

HANDLER(bad_string)
{
	detox_log("%s", (const char *)counted + 8);
	return 0;
}

HANDLER(overflow)
{
	volatile char room[512] = {0};

	return room[0] ? 0 : overflow(call, state) + room[1];
}

#if DETOX_COMPILER_USES_VECTORS
HANDLER(arithmetic)
{
	volatile double value = 1.5;

	return (long)(value * value * 100) + (detox_perform(call) & 0);
}
#endif
