/* Which arguments point to what. Paths, strings, addresses and argv are known from the table of calls. */
#include "sandboxd/trace_reader/printers.h"

#include <string.h>

/* clang-format off */
#define IN(name) {&layout_##name, ON_ENTRY}
#define OUT(name) {&layout_##name, ON_SUCCESS}
#define BOTH(name) {&layout_##name, ON_BOTH}
/* clang-format on */

static const struct {
	enum call_id call;
	struct shape shapes[CALL_ARGUMENTS];
} rows[] = {
        {CALL_read, {[1] = OUT(filled)}},
        {CALL_pread64, {[1] = OUT(filled)}},
        {CALL_write, {[1] = IN(given)}},
        {CALL_pwrite64, {[1] = IN(given)}},
        {CALL_readv, {[1] = OUT(vector)}},
        {CALL_preadv, {[1] = OUT(vector)}},
        {CALL_preadv2, {[1] = OUT(vector)}},
        {CALL_writev, {[1] = IN(vector)}},
        {CALL_pwritev, {[1] = IN(vector)}},
        {CALL_pwritev2, {[1] = IN(vector)}},
        {CALL_pipe, {OUT(pair)}},
        {CALL_pipe2, {OUT(pair)}},
        {CALL_sendfile, {[2] = IN(long)}},
        {CALL_splice, {[1] = IN(long), [3] = IN(long)}},
        {CALL_copy_file_range, {[1] = IN(long), [3] = IN(long)}},

        {CALL_openat2, {[2] = IN(open_how)}},
        {CALL_stat, {[1] = OUT(stat)}},
        {CALL_lstat, {[1] = OUT(stat)}},
        {CALL_fstat, {[1] = OUT(stat)}},
        {CALL_newfstatat, {[2] = OUT(stat)}},
        {CALL_statx, {[4] = OUT(statx)}},
        {CALL_readlink, {[1] = OUT(link)}},
        {CALL_readlinkat, {[2] = OUT(link)}},
        {CALL_getcwd, {OUT(string)}},
        {CALL_setxattr, {[2] = IN(given)}},
        {CALL_lsetxattr, {[2] = IN(given)}},
        {CALL_fsetxattr, {[2] = IN(given)}},
        {CALL_getxattr, {[2] = OUT(filled)}},
        {CALL_lgetxattr, {[2] = OUT(filled)}},
        {CALL_fgetxattr, {[2] = OUT(filled)}},
        {CALL_listxattr, {[1] = OUT(filled)}},
        {CALL_llistxattr, {[1] = OUT(filled)}},
        {CALL_flistxattr, {[1] = OUT(filled)}},

        {CALL_poll, {BOTH(poll)}},
        {CALL_ppoll, {BOTH(poll), [2] = IN(timespec), IN(signals)}},
        {CALL_select, {[1] = IN(descriptors), IN(descriptors), IN(descriptors), IN(timeval)}},
        {CALL_pselect6, {[1] = IN(descriptors), IN(descriptors), IN(descriptors), IN(timespec)}},
        {CALL_epoll_ctl, {[3] = IN(epoll_event)}},
        {CALL_epoll_wait, {[1] = OUT(epoll_events)}},
        {CALL_epoll_pwait, {[1] = OUT(epoll_events), [4] = IN(signals)}},
        {CALL_epoll_pwait2, {[1] = OUT(epoll_events), [3] = IN(timespec), IN(signals)}},

        {CALL_socketpair, {[3] = OUT(pair)}},
        {CALL_accept, {[1] = OUT(peer), BOTH(length)}},
        {CALL_accept4, {[1] = OUT(peer), BOTH(length)}},
        {CALL_getsockname, {[1] = OUT(peer), BOTH(length)}},
        {CALL_getpeername, {[1] = OUT(peer), BOTH(length)}},
        {CALL_sendto, {[1] = IN(given)}},
        {CALL_recvfrom, {[1] = OUT(filled), [4] = OUT(peer), BOTH(length)}},
        {CALL_sendmsg, {[1] = IN(message)}},
        {CALL_recvmsg, {[1] = OUT(message)}},
        {CALL_setsockopt, {[3] = IN(option)}},
        {CALL_getsockopt, {[3] = OUT(got_option), BOTH(length)}},

        {CALL_clone3, {IN(clone)}},
        {CALL_execve, {[2] = IN(environment)}},
        {CALL_execveat, {[3] = IN(environment)}},
        {CALL_wait4, {[1] = OUT(status)}},
        {CALL_waitid, {[2] = OUT(signal_info)}},
        {CALL_getrlimit, {[1] = OUT(limit)}},
        {CALL_setrlimit, {[1] = IN(limit)}},
        {CALL_prlimit64, {[2] = IN(limit), OUT(limit)}},
        {CALL_getcpu, {OUT(integer), OUT(integer)}},
        {CALL_getresuid, {OUT(integer), OUT(integer), OUT(integer)}},
        {CALL_getresgid, {OUT(integer), OUT(integer), OUT(integer)}},

        {CALL_rt_sigaction, {[1] = IN(action), OUT(action)}},
        {CALL_rt_sigprocmask, {[1] = IN(signals), OUT(signals)}},
        {CALL_rt_sigpending, {OUT(signals)}},
        {CALL_rt_sigsuspend, {IN(signals)}},
        {CALL_rt_sigtimedwait, {IN(signals), OUT(signal_info), IN(timespec)}},
        {CALL_sigaltstack, {IN(signal_stack), OUT(signal_stack)}},
        {CALL_rt_sigqueueinfo, {[2] = IN(signal_info)}},
        {CALL_rt_tgsigqueueinfo, {[3] = IN(signal_info)}},
        {CALL_signalfd, {[1] = IN(signals)}},
        {CALL_signalfd4, {[1] = IN(signals)}},

        {CALL_time, {OUT(long)}},
        {CALL_gettimeofday, {OUT(timeval)}},
        {CALL_settimeofday, {IN(timeval)}},
        {CALL_clock_gettime, {[1] = OUT(timespec)}},
        {CALL_clock_settime, {[1] = IN(timespec)}},
        {CALL_clock_getres, {[1] = OUT(timespec)}},
        {CALL_nanosleep, {IN(timespec)}},
        {CALL_clock_nanosleep, {[2] = IN(timespec)}},
        {CALL_getitimer, {[1] = OUT(interval)}},
        {CALL_setitimer, {[1] = IN(interval), OUT(interval)}},
        {CALL_timer_gettime, {[1] = OUT(timer)}},
        {CALL_timer_settime, {[2] = IN(timer), OUT(timer)}},
        {CALL_timerfd_gettime, {[1] = OUT(timer)}},
        {CALL_timerfd_settime, {[2] = IN(timer), OUT(timer)}},

        {CALL_uname, {OUT(system)}},
        {CALL_getrandom, {OUT(filled)}},
        {CALL_sethostname, {IN(given)}},
        {CALL_setdomainname, {IN(given)}},
};

static struct shape shapes[CALL_COUNT][CALL_ARGUMENTS];
static bool is_complete[CALL_COUNT];

static void complete(enum call_id call)
{
	const struct spelling *spelling = call_spelling(call);

	for (size_t i = 0; i < COUNT(rows); i++)
		if (rows[i].call == call)
			memcpy(shapes[call], rows[i].shapes, sizeof shapes[call]);
	for (unsigned i = 0; i < spelling->count; i++) {
		enum value_kind kind = spelling_arguments(spelling)[i].kind;

		if (kind == VALUE_PATH || kind == VALUE_STRING)
			shapes[call][i] = (struct shape)IN(string);
		else if (kind == VALUE_ADDRESS)
			shapes[call][i] = (struct shape)IN(address);
		else if (kind == VALUE_ARGV)
			shapes[call][i] = (struct shape)IN(argv);
	}
	is_complete[call] = true;
}

const struct shape *call_shapes(enum call_id call)
{
	if (!is_complete[call])
		complete(call);
	return shapes[call];
}

void seen_choose_spans(struct board *board)
{
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
			const struct shape *shape = &call_shapes(call)[i];
			struct span *span = &board->spans[call][i];

			if (!shape->layout)
				continue;
			*span = shape->layout->span;
			span->moments = shape->moments;
			span->most = span->most ? span->most : board->string_limit;
		}
	}
}
