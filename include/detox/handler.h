/*
 * The interface of a detox handler: a function in a freestanding shared object, to which a policy hands calls.
 *
 *	DETOX_HANDLER(0);
 *
 *	long on_getuid(struct detox_call *call, void *state)
 *	{
 *		return 0;
 *	}
 *
 *	cc -O2 $(pkg-config --cflags --libs detox-handler) -o root.so root.c
 *	detox -r 'getuid():handler("./root.so", "on_getuid")' id -ru
 *
 * There is no C library, apart from the functions named at the end, and no thread-local storage. A handler runs in
 * the thread that made the call, in many threads at once, and is never interrupted by the program's signal handlers.
 * Failures are negative errnos. handlers.md in detox's manual tells the rest.
 */
#ifndef DETOX_HANDLER_H
#define DETOX_HANDLER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DETOX_EXTERN extern "C" __attribute__((visibility("default")))
#else
#define DETOX_EXTERN extern __attribute__((visibility("default")))
#endif

/* A release may add functions without changing the version. An older detox refuses to load a handler that uses one. */
#define DETOX_HANDLER_VERSION 1

/*
 * Promises that the whole shared object is built with -mgeneral-regs-only, so that detox need not save the program's
 * vector registers.
 */
#define DETOX_NO_VECTOR_STATE 1U

#if defined(__SSE__) || defined(__ARM_NEON) || defined(__ARM_FP) || defined(__riscv_flen) || defined(__riscv_vector)
#define DETOX_COMPILER_USES_VECTORS 1
#else
#define DETOX_COMPILER_USES_VECTORS 0
#endif

/* Write this once in each shared object, with 0 or DETOX_NO_VECTOR_STATE. */
#define DETOX_HANDLER(flags)                                                                                           \
	typedef char detox_no_vector_state_needs_mgeneral_regs_only                                                    \
	        [DETOX_COMPILER_USES_VECTORS && (flags)&DETOX_NO_VECTOR_STATE ? -1 : 1];                               \
	DETOX_EXTERN const uint32_t detox_about[2];                                                                    \
	const uint32_t detox_about[2] = {DETOX_HANDLER_VERSION, (flags)}

/* A system call, a call of a hooked function, or a read of the time-stamp counter. Valid until the handler returns. */
struct detox_call;

/* The type of a handler. Its return value becomes the call's result. */
typedef long detox_handler(struct detox_call *call, void *state);

/*
 * Define this to receive the arguments of handler(FILE, FUNCTION, ARGUMENT...). It runs once for each distinct such
 * action in the policy before the program starts, and again after each exec. The strings are never freed, and what it
 * stores in *state is passed to FUNCTION. Return NULL, or an error message, which stops the program from starting.
 */
DETOX_EXTERN const char *detox_init(const char *function, int count, const char *const *arguments, void **state);

/*
 * Inspecting the call. These functions show the call as it arrived, without the handler's changes. The pointers that
 * they return are valid until the handler returns.
 */

/* The call's name: "openat", for example, a hooked function's name, or "rdtsc". */
DETOX_EXTERN const char *detox_name(struct detox_call *call);
/*
 * The name that a system call shares with its variants on every CPU, such as "open" for openat. It is "function" for a
 * hooked function, and "rdtsc" for a read of the counter.
 */
DETOX_EXTERN const char *detox_operation(struct detox_call *call);
/* An argument by its name in the policy language, such as "flags", as it was judged. 0 if there is none. */
DETOX_EXTERN long detox_get(struct detox_call *call, const char *name);
/* One of the six integer argument registers, from 0. */
DETOX_EXTERN long detox_argument(struct detox_call *call, int position);
/*
 * The file that the call's first (0) or second (1) path resolves to, as an absolute path without symbolic links; or
 * NULL.
 */
DETOX_EXTERN const char *detox_path(struct detox_call *call, int index);
/* The same path as the program passed it. NULL if there is none, as in a call on a file descriptor. */
DETOX_EXTERN const char *detox_given_path(struct detox_call *call, int index);
/*
 * The copy that detox checked of the named argument: a path as passed, a string, a socket address or an argv. NULL if
 * there is none. `size` may be NULL.
 */
DETOX_EXTERN const void *detox_copy(struct detox_call *call, const char *name, size_t *size);
/* An address in the instruction that makes the call. */
DETOX_EXTERN uintptr_t detox_site(struct detox_call *call);
/* Stores the call's site and then the return addresses, as far as the stack can be walked. Returns how many. */
DETOX_EXTERN size_t detox_backtrace(struct detox_call *call, uintptr_t *addresses, size_t room);
/* Writes an address of code as "libc.so.6:write+0x10". */
DETOX_EXTERN void detox_describe(uintptr_t address, char *text, size_t size);

/*
 * Changing the call. Each function returns 0, or -EINVAL if the call has no such argument.
 *
 * Only detox_set_path() copies its data. Any other new pointer must stay valid until the call is made, so with
 * detox_allow() it cannot point into the handler's stack. A hooked function can never use that stack, and an argument
 * that points there gives -EINVAL.
 */

DETOX_EXTERN int detox_set(struct detox_call *call, const char *name, long value);
DETOX_EXTERN int detox_set_argument(struct detox_call *call, int position, long value);
DETOX_EXTERN int detox_set_path(struct detox_call *call, int index, const char *path);

/*
 * Deciding. A system call that goes on is judged again by the whole policy, skipping the handlers that have already
 * seen it.
 */

/* `return detox_allow(call);` lets the call go on once the handler has returned. */
DETOX_EXTERN long detox_allow(struct detox_call *call);
/* Makes the call now, or runs the hooked function, and returns its result. */
DETOX_EXTERN long detox_perform(struct detox_call *call);
/* `return detox_deny(call);` ends the process as `deny` does. Under --audit it logs the denial and allows the call. */
DETOX_EXTERN long detox_deny(struct detox_call *call);

/*
 * A result that means that a signal is pending and the call was not made. Undo what you began and return this value:
 * the program's call then restarts after its signal handler. A hooked function can restart only if the handler has not
 * run it yet, and a read of the counter never restarts.
 */
#define DETOX_RESTART (-513L)

/*
 * System calls that the handler makes for itself, by their SYS_ numbers. Only the floor, which the kernel enforces,
 * judges them, and detox does not track their effects. So do not touch signals, threads, exec, executable memory, or
 * file descriptors that are not yours.
 */

/* For a call that does not block. Missing arguments are zero. */
#define detox_syscall(...) DETOX_PADDED(detox_syscall6, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* For a call that may block. A signal makes it return -EINTR or DETOX_RESTART. */
#define detox_syscall_blocking(...) DETOX_PADDED(detox_syscall_blocking6, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define DETOX_PADDED(function, number, a, b, c, d, e, f, ...)                                                          \
	function(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
DETOX_EXTERN long detox_syscall6(long number, long a, long b, long c, long d, long e, long f);
DETOX_EXTERN long detox_syscall_blocking6(long number, long a, long b, long c, long d, long e, long f);

/*
 * Reading and writing the program's memory, or memory that an earlier handler has pointed an argument of a system call
 * at. A bad address gives -EFAULT.
 */

DETOX_EXTERN int detox_read(void *to, uintptr_t from, size_t size);
DETOX_EXTERN int detox_write(uintptr_t to, const void *from, size_t size);
/* Returns the length, or -ENAMETOOLONG if the string and its NUL do not fit. */
DETOX_EXTERN long detox_read_string(char *to, uintptr_t from, size_t size);

/*
 * The handler's memory. Like its global variables, it belongs to the process: fork copies it, and exec starts afresh.
 */

/* Zeroed and aligned to 16, or NULL. */
DETOX_EXTERN void *detox_allocate(size_t size);
DETOX_EXTERN void detox_free(void *block);
/*
 * Each shared object has one block that all processes of the sandbox share. It is zero at launch. NULL if `size` is too
 * large.
 */
#define DETOX_SHARED_SIZE 4096
DETOX_EXTERN void *detox_shared(size_t size);
/* One lock for the whole process. A fork waits until it is free. Calling detox_perform() or returning releases it. */
DETOX_EXTERN void detox_lock(void);
DETOX_EXTERN void detox_unlock(void);

/*
 * Writes one line to where detox's messages go. Supports %s, %.*s, %c and %p, and %d, %u, %x and %o with a width and l
 * or z. A format with any other conversion is printed as it stands.
 */
DETOX_EXTERN __attribute__((format(printf, 1, 2))) void detox_log(const char *format, ...);

/*
 * These functions of <string.h> are available: memchr, memcmp, memcpy, memmove, memset, strchr, strcmp, strlen,
 * strncmp, strnlen and strrchr.
 */

#endif
