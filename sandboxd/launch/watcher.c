#include "sandboxd/launch/watcher.h"

#include "base/raw.h"
#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define FILE_SIZE (1UL << 60)

int above_standard(int fd, int command)
{
	if (fd < 0 || fd > STDERR_FILENO)
		return fd;

	int moved = fcntl(fd, command, STDERR_FILENO + 1);

	close(fd);
	return moved;
}

int watcher_make_file(const char *name, uint64_t least, uint64_t *size)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(RLIMIT_FSIZE, &limit);
	*size = smaller(limit.rlim_max, FILE_SIZE);
	errno = EFBIG;
	if (*size < least)
		launch_fail("RLIMIT_FSIZE leaves no room for the ring buffers");

	int fd = above_standard(memfd_create(name, 0), F_DUPFD);

	/* The soft limit is meant for the program's files, and counts only while the size is set. */
	if (fd < 0 || setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) < 0 ||
	    ftruncate(fd, (off_t)*size) < 0 || setrlimit(RLIMIT_FSIZE, &limit) < 0)
		launch_fail("cannot make the ring buffers");
	return fd;
}

void watcher_announce(uint32_t *word)
{
	static struct robust_list_head head;
	static struct robust_list entry = {&head.list};

	*word = (uint32_t)getpid();
	head = (struct robust_list_head){{&entry}, (long)((uintptr_t)word - (uintptr_t)&entry), NULL};
	errno = (int)-RAW(set_robust_list, &head, sizeof head);
	if (errno)
		launch_fail("cannot set a robust list");
}

void watcher_close_all_but(int first, int second)
{
	unsigned kept[] = {STDERR_FILENO, (unsigned)first, (unsigned)second};
	unsigned last = (unsigned)larger(kept[0], larger(kept[1], kept[2]));

	for (unsigned fd = 0; fd < last; fd++)
		if (fd != kept[0] && fd != kept[1] && fd != kept[2])
			close((int)fd);
	closefrom((int)last + 1);
}

int watcher_die_by(int number)
{
	/* Any core file is the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
	kill(getpid(), number);
	return 128 + number;
}
