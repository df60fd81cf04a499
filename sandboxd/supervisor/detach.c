#include "sandboxd/supervisor/detach.h"

#include "base/raw.h"

#include <dirent.h>
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE (256UL << 10)

/* The kernel clears this word, and wakes its waiter, at the moment when the launcher lets go of its memory. */
static uint32_t launcher_has_memory = 1;

struct birth {
	const struct detached *detached;
	char *stack;
	bool stays_child; /* the launcher would adopt it as an orphan */
	int error;
};

static int by_value(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

/* An outer filter may refuse close_range. */
static bool close_others_one_by_one(const int *kept, size_t count)
{
	DIR *listing = opendir("/proc/self/fd");

	if (!listing)
		return false;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && fd != dirfd(listing) &&
		    !bsearch(&fd, kept, count, sizeof *kept, by_value))
			close(fd);
	}
	return closedir(listing) == 0;
}

static bool close_others(const int *kept, size_t count)
{
	int first = 0;

	for (size_t i = 0; i < count; i++) {
		if (kept[i] > first && close_range(first, kept[i] - 1, 0) < 0)
			return false;
		if (kept[i] >= 0)
			first = kept[i] + 1;
	}
	return close_range(first, ~0U, 0) == 0;
}

/* A reader of the program's output must see its end, and a file system that it leaves must be free to unmount. */
static bool let_go_of_program(int *kept, size_t count)
{
	qsort(kept, count, sizeof *kept, by_value);
	return (close_others(kept, count) || close_others_one_by_one(kept, count)) && chdir("/") == 0;
}

ON_DETACHED_STACK static int live(void *argument)
{
	const struct detached *detached = argument;

	/* Until the wait is over, the C library's state may be the launcher's, errno too. */
	RAW(prctl, PR_SET_NAME, detached->name);
	while (detached->inherits_memory && __atomic_load_n(&launcher_has_memory, __ATOMIC_ACQUIRE))
		RAW(futex, &launcher_has_memory, FUTEX_WAIT, 1);
	detached->body(detached->argument);
	_exit(0);
}

/*
 * Runs in a process that shares the launcher's memory, and ends at once while the launcher waits. So the new process
 * never has the program's files, is an orphan, and is in a session without a terminal. Since it does not lead that
 * session, no terminal that it opens can become its own.
 *
 * A container's PID 1 adopts orphans. There the new process is instead a child without an exit signal, as this process
 * is, which a wait passes over unless it asks for __WALL.
 */
static int give_birth(void *argument)
{
	struct birth *birth = argument;
	/* The launcher's stack frames do not last, so the new process has its copy at the top of its own stack. */
	struct detached *copy = (struct detached *)(birth->stack + STACK_SIZE) - 1;
	int flags = (birth->stays_child ? CLONE_PARENT : 0) | (birth->detached->inherits_memory ? CLONE_VM : 0);

	*copy = *birth->detached;
	if (!let_go_of_program(copy->kept, copy->kept_count) || setsid() < 0 ||
	    clone(live, (void *)align_down((uintptr_t)copy, 16), flags, copy) < 0)
		birth->error = -errno;
	return 0;
}

static int start_apart(const struct detached *detached)
{
	struct birth birth = {
	        .detached = detached,
	        .stack = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
	int adopts = 0;

	if (birth.stack == MAP_FAILED)
		return -errno;
	prctl(PR_GET_CHILD_SUBREAPER, &adopts);
	birth.stays_child = adopts || getpid() == 1;

	pid_t parent = clone(give_birth, birth.stack + 2 * STACK_SIZE, CLONE_VM | CLONE_VFORK, &birth);
	int error = parent < 0 || waitpid(parent, NULL, __WCLONE) < 0 ? -errno : birth.error;

	if (!detached->inherits_memory)
		munmap(birth.stack, 2 * STACK_SIZE);
	return error;
}

int detached_start(const struct detached *detached)
{
	sigset_t all, before;
	long result = detached->inherits_memory ? RAW(set_tid_address, &launcher_has_memory) : 0;

	if (result < 0)
		return (int)result;
	/* It is born with these, so that there is no moment in which it could be traced, or ended by a SIGTERM. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	int error = prctl(PR_SET_DUMPABLE, 0) < 0 ? -errno : start_apart(detached);

	if (!detached->inherits_memory)
		prctl(PR_SET_DUMPABLE, 1);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return error;
}
