/* From the launcher to a supervisor that holds nothing of the program's, and waits for requests. */
#include "base/raw.h"
#include "sandboxd/supervisor/budget.h"
#include "sandboxd/supervisor/moves.h"
#include "sandboxd/supervisor/state.h"
#include "sandboxd/supervisor/tokens.h"
#include "sandboxd/supervisor/watch.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct supervisor supervisor;

struct birth {
	char *stack;
	bool stays_child; /* the launcher would adopt it as an orphan */
	int error;
};

/* The kernel names a request's sender by its PID, and the supervisor looks that up in /proc. */
static bool proc_has_own_numbers(void)
{
	char shown[16] = {0};

	return readlink("/proc/self", shown, sizeof shown - 1) > 0 && strtol(shown, NULL, 10) == getpid();
}

int supervision_open(struct supervision *supervision, int *channel, int *token)
{
	int ends[2];

	if (!proc_has_own_numbers())
		return -ESRCH;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 ||
	    setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
		return -errno;
	*channel = ends[0];
	supervision->channel = ends[1];
	supervision->channel_cookie = cookie_of(ends[0]);
	*token = token_pair(&supervision->token, &supervision->token_cookie);
	return *token < 0 ? *token : 0;
}

static int by_value(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

/* A reader of the program's output must see its end, and a file system that it leaves must be free to unmount. */
static bool let_go_of_program(void)
{
	int kept[] = {supervisor.given.channel, supervisor.given.token, supervisor.given.log};
	unsigned first = 0;

	qsort(kept, COUNT(kept), sizeof *kept, by_value);
	for (size_t i = 0; i < COUNT(kept); i++) {
		if (kept[i] > (int)first && close_range(first, kept[i] - 1, 0) < 0)
			return false;
		first = kept[i] + 1;
	}
	return close_range(first, ~0U, 0) == 0 && chdir("/") == 0;
}

static bool load_regexes(void)
{
	uint32_t count = supervisor.policy->regex_count;

	supervisor.regexes = calloc(count + 1, sizeof(pcre2_code *));
	return supervisor.regexes &&
	       (!count || pcre2_serialize_decode(supervisor.regexes, (int32_t)count,
	                                         image_section(supervisor.policy, SECTION_REGEXES), NULL) > 0);
}

static bool open_proc(void)
{
	struct stat status;

	supervisor.proc = open("/proc", O_PATH | O_DIRECTORY);
	if (fstat(supervisor.proc, &status) < 0)
		return false;
	supervisor.proc_device = status.st_dev;
	return true;
}

/* If any step fails, the supervisor leaves, and the calls that need it fail. */
static int supervise(void *unused UNUSED)
{
	prctl(PR_SET_NAME, "sandboxd");
	/* Each further arena would take 64 MiB of RLIMIT_AS. */
	mallopt(M_ARENA_MAX, 1);
	budget_start();
	supervisor.session = getsid(0);
	if (let_go_of_program() && open_proc() && load_regexes() && identity_start() && moves_start() &&
	    watch_start() && tokens_start() && filter_supervisor() && workers_start())
		watch_for_ever();
	_exit(1);
}

/*
 * Runs in a process that shares the launcher's memory, and ends at once. So the supervisor is an orphan, and is in a
 * session without a terminal. Since it does not lead that session, no terminal that it opens can become its own.
 *
 * A container's PID 1 adopts orphans. There the supervisor is instead a child without an exit signal, as this process
 * is, which a wait passes over unless it asks for __WALL.
 */
static int give_birth(void *argument)
{
	struct birth *birth = argument;

	if (setsid() < 0 ||
	    clone(supervise, birth->stack + THREAD_STACK, birth->stays_child ? CLONE_PARENT : 0, NULL) < 0)
		birth->error = -errno;
	return 0;
}

static int start_apart(void)
{
	struct birth birth = {
	        .stack = mmap(NULL, 2 * THREAD_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
	int adopts = 0;

	if (birth.stack == MAP_FAILED)
		return -errno;
	prctl(PR_GET_CHILD_SUBREAPER, &adopts);
	birth.stays_child = adopts || getpid() == 1;

	pid_t parent = clone(give_birth, birth.stack + 2 * THREAD_STACK, CLONE_VM | CLONE_VFORK, &birth);

	return parent < 0 || waitpid(parent, NULL, __WCLONE) < 0 ? -errno : birth.error;
}

int supervisor_start(const struct supervision *supervision)
{
	sigset_t all, before;

	supervisor.given = *supervision;
	supervisor.policy = supervision->settings->policy;
	/* It is born with these, so that there is no moment in which it could be traced, or ended by a SIGTERM. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	int error = prctl(PR_SET_DUMPABLE, 0) < 0 ? -errno : start_apart();

	prctl(PR_SET_DUMPABLE, 1);
	sigprocmask(SIG_SETMASK, &before, NULL);
	raw_close(&supervision->channel);
	raw_close(&supervision->token);
	raw_close(&supervision->log);
	return error;
}
