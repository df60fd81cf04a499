/*
 * The system calls that the runtime makes, each with its purpose. tests/floor/test_runtime_calls.py fails if the
 * runtime's source makes a call that is not named here.
 */
#include "sandboxd/launch/runtime_calls.h"

#include "guards/floor/delegation.h"
#include "policy/core/eval/handlers.h"
#include "policy/core/tables/forms.h"
#include "policy/describe/triggers.h"
#include "policy/tools/tables/names.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/ptrace.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ADVICE_POPULATE_WRITE 23
#define ADVICE_DONTNEED_LOCKED 24
#define USER_FLAGS_OFFSET 144 /* of x86-64's flags register, in struct user */

/* clang-format off */
#define IS(argument, value) {argument, UINT32_MAX, (uint32_t)(value)}
#define GRANT(name, purpose, ...) floor_grant(floor, (struct grant){CALL_##name, purpose, {__VA_ARGS__}, false})
#define GRANT_FOR_THIS_RUN(name, purpose, ...) floor_grant(floor, (struct grant){CALL_##name, purpose, {__VA_ARGS__}, true})
#define MAY(name, ...) floor_may_permit(floor, CALL_##name, (struct argument_test)__VA_ARGS__)
#define ANY {0}
/* clang-format on */

/* Each exec starts the runtime again, and by then the filter is in force. */
static void grant_start(struct floor *floor)
{
	GRANT(getrandom, "chooses addresses", IS(2, 0));
	GRANT(personality, "asks whether addresses are random", IS(0, UINT32_MAX));
	GRANT(prctl, "gives the process the program's name", IS(0, PR_SET_NAME));
	GRANT(prctl, "gives the process the program's arguments", IS(0, PR_SET_MM), IS(1, PR_SET_MM_MAP));
	GRANT(pread64, "reads a program's headers", ANY);
	GRANT(exit_group, "gives up", ANY);
}

/* On x86-64, a system call sets the registers that point to the runtime's thread state and to the program's TLS. */
static void grant_thread_state(struct floor *floor)
{
	static const char *const requests[] = {"ARCH_SET_GS", "ARCH_SET_FS", "ARCH_GET_FS"};

	for (size_t i = 0; i < COUNT(requests); i++)
		GRANT(arch_prctl, "finds each thread's state", IS(0, constant_find(requests[i])->value));
}

static void grant_memory(struct floor *floor)
{
	GRANT(mmap, "loads code and takes memory", {3, MAP_TYPE, MAP_PRIVATE});
	GRANT(mprotect, "rewrites code", ANY);
	GRANT(riscv_flush_icache, "makes rewritten code visible", ANY);
	GRANT(munmap, "gives memory back", ANY);
	GRANT(mseal, "seals itself", ANY);
	GRANT(madvise, "undoes a rewrite", IS(2, MADV_DONTNEED));
	GRANT(madvise, "undoes a rewrite in locked memory", IS(2, ADVICE_DONTNEED_LOCKED));
	GRANT(madvise, "faults in the pages that it will rewrite", IS(2, ADVICE_POPULATE_WRITE));
	GRANT(futex, "takes and releases its locks", {1, ~(uint32_t)FUTEX_WAKE, FUTEX_WAIT_PRIVATE});
	if (MAY(shmat, ANY))
		GRANT(shmctl, "finds a segment's size", IS(1, IPC_STAT));
	if (MAY(ptrace, ANY))
		GRANT(process_vm_readv, "keeps ptrace off the trampolines", ANY);
}

static bool may_fork(struct floor *floor)
{
	return MAY(fork, ANY) || MAY(vfork, ANY) || MAY(clone, {0, CLONE_THREAD, 0}) ||
	       (MAY(clone3, ANY) && !floor_hides_clone3(floor));
}

static void grant_signals(struct floor *floor)
{
	GRANT(rt_sigaction, "stands between the kernel and the handlers", ANY);
	GRANT(rt_sigprocmask, "holds signals back", ANY);
	GRANT(rt_sigreturn, "returns from its handler", ANY);
	GRANT(sigaltstack, "gives its handler a stack", ANY);
	GRANT(rt_sigpending, "sees whether a report raised a signal", ANY);
	GRANT(rt_sigtimedwait, "takes that signal back", ANY);
	GRANT(restart_syscall, "resumes an interrupted call", ANY);
	GRANT(getpid, "names the process", ANY);
	GRANT(gettid, "names the thread", ANY);
	/* A sandbox that cannot fork only ever has this process ID. */
	GRANT_FOR_THIS_RUN(rt_tgsigqueueinfo, "puts a signal off",
	                   {0, may_fork(floor) ? 0 : UINT32_MAX, (uint32_t)getpid()});
	if (MAY(seccomp, IS(0, SECCOMP_SET_MODE_STRICT)) || MAY(prctl, IS(0, PR_SET_SECCOMP)))
		GRANT(tkill, "ends a thread that breaks strict seccomp mode", IS(1, SIGKILL));
}

static void grant_descriptors(struct floor *floor)
{
	GRANT(close, "closes what it opened", ANY);
	GRANT(fcntl, "keeps its descriptors out of the way", IS(1, F_DUPFD));
	GRANT(fcntl, "keeps its descriptors out of the way", IS(1, F_DUPFD_CLOEXEC));
	GRANT(fcntl, "sees whether a descriptor is open", IS(1, F_GETFD));
	GRANT(fcntl, "tells its pins from the program's descriptors", IS(1, F_GETFL));
	GRANT(fcntl, "recognises a memfd", IS(1, F_GET_SEALS));
	GRANT(prlimit64, "finds room for its descriptors", IS(0, 0), IS(1, RLIMIT_NOFILE));
	GRANT(prlimit64, "spares a small stack at an exec", IS(0, 0), IS(1, RLIMIT_STACK), IS(2, 0));
	if (MAY(close_range, ANY))
		GRANT(close_range, "closes around its descriptors", ANY);
}

/* Landlock bounds what the opens reach. openat2's flags lie in memory, so narrowing openat's would gain nothing. */
static void grant_paths(struct floor *floor)
{
	GRANT(openat, "opens what was judged", ANY);
	GRANT(openat2, "opens what was judged, through no link", ANY);
	GRANT(newfstatat, "resolves a path", ANY);
	GRANT(statx, "resolves a path", ANY);
	GRANT(readlinkat, "resolves a path", ANY);
	GRANT(faccessat, "resolves a path", IS(2, F_OK));
	GRANT(getcwd, "resolves a path", ANY);
	GRANT(fstat, "identifies a file", ANY);
	GRANT(fstatfs, "recognises /proc", ANY);
	GRANT(geteuid, "learns who makes a call", ANY);
	GRANT(getresuid, "answers access for the real user", ANY);
	GRANT(getresgid, "answers access for the real group", ANY);
}

static void grant_sockets(struct floor *floor, const struct policy_image *policy)
{
	if (policy->uses_resolver)
		GRANT(getsockopt, "recognises the calls around a look-up", IS(1, SOL_SOCKET), IS(2, SO_TYPE));
	if (MAY(bind, ANY) || MAY(sendto, ANY) || MAY(sendmsg, ANY) || MAY(sendmmsg, ANY))
		GRANT(getsockopt, "finds a socket's family", IS(1, SOL_SOCKET), IS(2, SO_DOMAIN));
	if (MAY(listen, ANY) || MAY(connect, ANY) || MAY(sendto, ANY) || MAY(sendmsg, ANY) || MAY(sendmmsg, ANY))
		GRANT(getsockname, "sees whether listen would bind, and where a wildcard address leads", ANY);
}

static void grant_reports(struct floor *floor, const struct settings *settings, bool is_supervised)
{
	if (settings->log == LOG_TO_FILE && !is_supervised)
		GRANT(write, "writes the log", ANY);
	else if (settings_use(settings, ADDON_stats))
		GRANT(write, "writes the counts of --stats", ANY);
	else
		GRANT_FOR_THIS_RUN(write, "reports on stderr", IS(0, STDERR_FILENO));
	if (settings->stderr_can_stall)
		GRANT_FOR_THIS_RUN(pwritev2, "reports on stderr without blocking", IS(0, STDERR_FILENO),
		                   IS(5, RWF_NOWAIT));
	GRANT(pselect6, "waits to write a report", ANY);
	GRANT(ppoll, "waits a moment", ANY);
	GRANT(lseek, "counts the records that are lost", IS(2, SEEK_CUR));
	GRANT(clock_gettime, "dates a report", ANY);
	if (settings->dropped_capabilities >> CAP_DAC_OVERRIDE & 1)
		GRANT_FOR_THIS_RUN(faccessat, "sees whether a call has failed for want of a capability", ANY);
	if (is_supervised)
		return;
	GRANT(socket, "reports to syslog", IS(0, AF_UNIX), IS(1, SOCK_DGRAM | SOCK_CLOEXEC));
	GRANT(sendmsg, "reports to syslog", IS(2, MSG_DONTWAIT | MSG_NOSIGNAL));
}

/* Under the full floor. The filter passes sendmsg on the channel, and sendto where the policy permits sendmsg. */
static void grant_channel(struct floor *floor, const struct settings *settings)
{
	static const struct substitute plain_send = {.call = CALL_sendto,
	                                             .original = CALL_sendmsg,
	                                             .from = {0, FROM_RUNTIME, FROM_RUNTIME, 2, FROM_ZERO, FROM_ZERO}};
	struct substitute plain_sends = plain_send;

	if (floor_must_pin_channel(floor))
		floor_pin_channel(floor, settings->channel ?: INT32_MAX - 1);
	GRANT(socketpair, "gives the supervisor a way to reply", IS(0, AF_UNIX), IS(1, SOCK_SEQPACKET | SOCK_CLOEXEC));
	GRANT(recvmsg, "takes the supervisor's reply", {2, ~(uint32_t)MSG_CMSG_CLOEXEC, 0});
	GRANT(shutdown, "gives up a delegated call for a signal", IS(1, SHUT_WR));
	if (!floor_delegation(floor, CALL_sendto) && !floor_delegation(floor, CALL_sendmsg) &&
	    !floor_delegation(floor, CALL_sendmmsg))
		return;
	GRANT(getsockopt, "finds a socket's type", IS(1, SOL_SOCKET), IS(2, SO_TYPE));
	GRANT(socket, "sends a datagram under the program's own name", IS(0, AF_UNIX),
	      IS(1, SOCK_DGRAM | SOCK_CLOEXEC));
	plain_sends.original = CALL_sendmmsg;
	plain_sends.from[3] = 3;
	floor_substitute(floor, &plain_send);
	floor_substitute(floor, &plain_sends);
}

static void grant_exec(struct floor *floor)
{
	if (!MAY(execve, ANY) && !MAY(execveat, ANY))
		return;
	GRANT(execveat, "executes itself with the next program", IS(4, AT_EMPTY_PATH));
	GRANT(faccessat2, "sees whether a program may be executed", IS(2, X_OK));
	GRANT(faccessat, "the same, where an outer filter lacks faccessat2", IS(2, X_OK));
	GRANT(fcntl, "hands a program on", IS(1, F_SETFD), IS(2, 0));
	GRANT(getegid, "warns of a privilege that is lost", ANY);
	GRANT(fgetxattr, "warns of a privilege that is lost", IS(3, 0));
}

static void grant_tracing(struct floor *floor)
{
	static const int requests[] = {PTRACE_CONT,       PTRACE_SYSCALL,     PTRACE_SINGLESTEP,      PTRACE_GETSIGINFO,
	                               PTRACE_SETSIGINFO, PTRACE_GETEVENTMSG, PTRACE_GET_SYSCALL_INFO};

	if (!MAY(ptrace, ANY))
		return;
	for (size_t i = 0; i < COUNT(requests); i++)
		GRANT(ptrace, "hides a tracee's traps from its tracer", IS(0, requests[i]));
	GRANT(ptrace, "ends a single step", IS(0, PTRACE_PEEKUSR), IS(2, USER_FLAGS_OFFSET));
	GRANT(ptrace, "ends a single step", IS(0, PTRACE_POKEUSR), IS(2, USER_FLAGS_OFFSET));
}

static void grant_handlers(struct floor *floor, const struct policy_image *policy)
{
	if (image_handler_count(policy))
		GRANT(mmap, "maps what the handlers share", IS(2, PROT_READ | PROT_WRITE),
		      IS(3, MAP_SHARED | MAP_FIXED));
	for (uint32_t hook = 0; hook < image_hook_count(policy); hook++) {
		if (image_hook(policy, hook)->place == HOOK_CYCLE_COUNTER) {
			GRANT(prctl, "traps rdtsc", IS(0, PR_SET_TSC));
			return;
		}
	}
}

/* The floor permits the call that is made on a pin wherever it permits the original. */
static void allow_form(struct floor *floor, enum call_id original, const struct form *form)
{
	struct substitute substitute = {form->call, original, {0}, form->flags, form->set, form->clear};

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
		enum source source = form->arguments[i];

		substitute.from[i] = source == ZERO ? FROM_ZERO : source < DIRECTORY ? source - A0 : FROM_RUNTIME;
	}
	if (form->style >= STYLE_ENTRY)
		floor_substitute(floor, &substitute);
}

static void allow_substitutes(struct floor *floor)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		allow_form(floor, call, &forms[call]);
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (second_form(call))
			allow_form(floor, call, second_form(call));
}

size_t filter_room(const struct policy_image *policy)
{
	return BPF_MAXINSNS - (policy->settings.guards[GUARD_CALLER] ? 0 : FILTER_SHORTCUTS_LIMIT);
}

static void grant_phases(struct floor *floor, const struct settings *settings)
{
	if (settings->policy->trigger_count)
		GRANT(seccomp, "narrows the floor for `until`", IS(0, SECCOMP_SET_MODE_FILTER), IS(1, NARROWING_FLAGS));
	if (!triggers_named(settings->policy, "ready"))
		return;
	GRANT(getsockopt, "recognises sd_notify", IS(1, SOL_SOCKET), IS(2, SO_TYPE));
	GRANT(getsockopt, "recognises sd_notify", IS(1, SOL_SOCKET), IS(2, SO_DOMAIN));
}

static void grant_mvx(struct floor *floor, const struct settings *settings, enum floor_mode mode)
{
	if (!settings_use(settings, ADDON_mvx))
		return;
	GRANT(mmap, "maps what the versions share", IS(2, PROT_READ | PROT_WRITE), IS(3, MAP_SHARED | MAP_FIXED));
	GRANT(futex, "waits for another version", {1, ~(uint32_t)FUTEX_WAKE, FUTEX_WAIT});
	GRANT(prctl, "shares rdtsc", IS(0, PR_SET_TSC));
	GRANT(timer_create, "delivers a signal to a leader that makes no call", IS(0, CLOCK_MONOTONIC));
	GRANT(timer_settime, "delivers a signal to a leader that makes no call", ANY);
	GRANT(timer_delete, "delivers a signal to a leader that makes no call", ANY);
	GRANT(chdir, "follows the leader's working directory", ANY);
	GRANT(fchdir, "takes over the leader's working directory", ANY);
	GRANT(getitimer, "hands its alarm to a follower", IS(0, ITIMER_REAL));
	GRANT(setitimer, "takes over the leader's alarm", IS(0, ITIMER_REAL));
	GRANT(wait4, "reaps a follower's children", IS(0, -1), IS(2, WNOHANG));
	GRANT(recvmsg, "takes over the leader's descriptors", IS(2, 0));
	if (mode != FLOOR_FULL)
		GRANT(sendmsg, "hands its descriptors to a follower", IS(2, MSG_NOSIGNAL));
}

/* A process may need these for what it did before a trigger, such as to fork. */
static void grant_lasting(struct floor *floor, const struct settings *settings, enum floor_mode mode)
{
	grant_start(floor);
	grant_thread_state(floor);
	grant_memory(floor);
	grant_signals(floor);
	grant_descriptors(floor);
	grant_paths(floor);
	grant_sockets(floor, settings->policy);
	grant_reports(floor, settings, mode == FLOOR_FULL);
	grant_tracing(floor);
	grant_handlers(floor, settings->policy);
	grant_phases(floor, settings);
	grant_mvx(floor, settings, mode);
}

/* These end with the rules that need them. A substitute needs no tests if a grant already permits its call. */
static void grant_in_place(struct floor *floor, const struct settings *settings, enum floor_mode mode)
{
	grant_exec(floor);
	if (mode == FLOOR_FULL)
		grant_channel(floor, settings);
	allow_substitutes(floor);
}

struct floor *floor_for_runtime(const struct settings *settings, enum floor_mode mode)
{
	struct floor *floor = floor_create(settings->policy, mode);

	if (!floor)
		return NULL;
	grant_lasting(floor, settings, mode);
	grant_in_place(floor, settings, mode);
	return floor;
}

bool floor_narrow_for_runtime(struct floor *floor, const struct settings *settings, enum floor_mode mode,
                              unsigned triggers)
{
	if (!floor_restart(floor))
		return false;
	grant_lasting(floor, settings, mode);
	floor_fire(floor, triggers);
	grant_in_place(floor, settings, mode);
	return true;
}
