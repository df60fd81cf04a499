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

/* A release may add functions under the same version. A detox that lacks one refuses the handlers that use it. */
#define DETOX_HANDLER_VERSION 1

/* The whole file is built with -mgeneral-regs-only, so the program's vector registers need not be saved. */
#define DETOX_NO_VECTOR_STATE 1U

#if defined(__SSE__) || defined(__ARM_NEON) || defined(__ARM_FP) || defined(__riscv_flen) || defined(__riscv_vector)
#define DETOX_COMPILER_USES_VECTORS 1
#else
#define DETOX_COMPILER_USES_VECTORS 0
#endif

/* Once in each shared object, with 0 or DETOX_NO_VECTOR_STATE. */
#define DETOX_HANDLER(flags)                                                                                           \
	typedef char detox_no_vector_state_needs_mgeneral_regs_only                                                    \
	        [DETOX_COMPILER_USES_VECTORS && (flags)&DETOX_NO_VECTOR_STATE ? -1 : 1];                               \
	DETOX_EXTERN const uint32_t detox_about[2];                                                                    \
	const uint32_t detox_about[2] = {DETOX_HANDLER_VERSION, (flags)}

/* A system call, a call of a hooked function, or a read of the counter. Valid until the handler returns. */
struct detox_call;

/* What it returns is the call's result. */
typedef long detox_handler(struct detox_call *call, void *state);

/*
 * Define this to take the arguments of handler(FILE, FUNCTION, ARGUMENT...). It runs once for each different such
 * action before the program starts, and again after each exec. The strings last for ever, and *state is passed to
 * FUNCTION. Return NULL, or a message that stops the program from starting.
 */
DETOX_EXTERN const char *detox_init(const char *function, int count, const char *const *arguments, void **state);

/* Looking at the call. These show it as it arrived, whatever has been changed since. What they point to lasts until
 * the handler returns. */

/* "openat", a hooked function's name, or "rdtsc". */
DETOX_EXTERN const char *detox_name(struct detox_call *call);
/* The name that all of its spellings share on every CPU: "open". For the other two kinds, "function" or "rdtsc". */
DETOX_EXTERN const char *detox_operation(struct detox_call *call);
/* An argument by its name in the policy language, such as "flags", as it was judged. 0 if there is none. */
DETOX_EXTERN long detox_get(struct detox_call *call, const char *name);
/* One of the six integer argument registers, from 0. */
DETOX_EXTERN long detox_argument(struct detox_call *call, int position);
/* The file that the call's first (0) or second (1) path reaches, absolute and without links; or NULL. */
DETOX_EXTERN const char *detox_path(struct detox_call *call, int index);
/* The same path as the program spelled it; or NULL, also for a call on a descriptor. */
DETOX_EXTERN const char *detox_given_path(struct detox_call *call, int index);
/* The checked copy of a path as given, a string, a socket address or an argv; or NULL. `size` may be NULL. */
DETOX_EXTERN const void *detox_copy(struct detox_call *call, const char *name, size_t *size);
/* An address in the instruction that makes the call. */
DETOX_EXTERN uintptr_t detox_site(struct detox_call *call);
/* The site and then the return addresses, as far as the stack can be walked. Returns how many. */
DETOX_EXTERN size_t detox_backtrace(struct detox_call *call, uintptr_t *addresses, size_t room);
/* Writes an address of code as "libc.so.6:write+0x10". */
DETOX_EXTERN void detox_describe(uintptr_t address, char *text, size_t size);

/* Changing it. Each returns 0, or -EINVAL if this call has no such argument. What a new pointer points to must last
 * until the call is made, which after detox_allow() rules out the handler's stack; only detox_set_path() copies. A
 * hooked function can never use that stack, and an argument that points there gives -EINVAL. */

DETOX_EXTERN int detox_set(struct detox_call *call, const char *name, long value);
DETOX_EXTERN int detox_set_argument(struct detox_call *call, int position, long value);
DETOX_EXTERN int detox_set_path(struct detox_call *call, int index, const char *path);

/* Deciding. A system call that goes on is judged again by the whole policy, less the handlers that it has met. */

/* `return detox_allow(call);` lets the call go on once the handler has returned. */
DETOX_EXTERN long detox_allow(struct detox_call *call);
/* Makes the call now, or runs the hooked function, and returns its result. */
DETOX_EXTERN long detox_perform(struct detox_call *call);
/* `return detox_deny(call);` ends the process as `deny` does. Under --audit it records that, and allows. */
DETOX_EXTERN long detox_deny(struct detox_call *call);

/* A result that means: a signal is waiting, and the call was not made. Undo what you began and return this value.
 * The program's call starts again after its signal handler. For a hooked function, that is so only until the handler
 * has run it; and never for the counter. */
#define DETOX_RESTART (-513L)

/* The handler's own calls, by their SYS_ numbers. Only the floor judges them, and detox does not follow them: leave
 * alone signals, threads, exec, executable memory and descriptors that are not yours. */

/* For a call that does not wait. Missing arguments are zero. */
#define detox_syscall(...) DETOX_PADDED(detox_syscall6, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* For one that may. A signal makes it give -EINTR or DETOX_RESTART. */
#define detox_syscall_blocking(...) DETOX_PADDED(detox_syscall_blocking6, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define DETOX_PADDED(function, number, a, b, c, d, e, f, ...)                                                          \
	function(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
DETOX_EXTERN long detox_syscall6(long number, long a, long b, long c, long d, long e, long f);
DETOX_EXTERN long detox_syscall_blocking6(long number, long a, long b, long c, long d, long e, long f);

/* The program's memory, and what an earlier handler has pointed a system call at. A bad address gives -EFAULT. */

DETOX_EXTERN int detox_read(void *to, uintptr_t from, size_t size);
DETOX_EXTERN int detox_write(uintptr_t to, const void *from, size_t size);
/* Returns the length, or -ENAMETOOLONG if the string and its NUL do not fit. */
DETOX_EXTERN long detox_read_string(char *to, uintptr_t from, size_t size);

/* The handler's memory. That and its globals belong to the process: a fork copies them, and an exec starts afresh. */

/* Zeroed and aligned to 16, or NULL. */
DETOX_EXTERN void *detox_allocate(size_t size);
DETOX_EXTERN void detox_free(void *block);
/* The file's one block that all processes of the sandbox share, zero at launch. NULL if `size` is too large. */
#define DETOX_SHARED_SIZE 4096
DETOX_EXTERN void *detox_shared(size_t size);
/* One lock for the process, which a fork waits for. detox_perform() and returning both release it. */
DETOX_EXTERN void detox_lock(void);
DETOX_EXTERN void detox_unlock(void);

/* One line, where detox's own messages go. Knows %s, %.*s, %c and %p, and %d, %u, %x and %o with a width and l
 * or z. A format with anything else is shown as it stands. */
DETOX_EXTERN __attribute__((format(printf, 1, 2))) void detox_log(const char *format, ...);

/* Of <string.h> there are memchr, memcmp, memcpy, memmove, memset, strchr, strcmp, strlen, strncmp, strnlen and
 * strrchr. */

#endif
