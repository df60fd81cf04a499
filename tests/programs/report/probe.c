/* Makes calls for detox to report. getppid is the one that the tests set rules on. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define THREADS 4
#define ROUNDS 100

static void *repeat(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		getppid();
	return unused;
}

static int crowd(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, repeat, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int call_times(const char *count)
{
	for (long left = strtol(count, NULL, 10); left > 0; left--)
		getppid();
	return 0;
}

/* Makes some calls, waits for the end of its input, and makes some more. */
static int pause_between(const char *before, const char *after, int without_descriptors)
{
	if (without_descriptors)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
	call_times(before);
	puts("paused");
	fflush(stdout);
	getchar();
	return call_times(after);
}

/* Prints which signals the call left pending. */
static int watch_signals(int already_pending)
{
	sigset_t set;
	sigfillset(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (already_pending)
		raise(already_pending);
	getppid();
	sigpending(&set);
	printf("%d %d\n", sigismember(&set, SIGPIPE), sigismember(&set, SIGXFSZ));
	return 0;
}

/* Only on files in the working directory, and on sockets of its own. */
static int many_kinds(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600), count;
	struct stat status;
	fchmod(fd, 0640);
	fchownat(fd, "", -1, getgid(), AT_EMPTY_PATH);
	fsetxattr(fd, "user.a*", "", 0, XATTR_CREATE);
	(void)!ftruncate(fd, 1);
	ioctl(fd, FIONREAD, &count);
	fstat(fd, &status);
	lstat(name, &status);
	futimens(fd, NULL);
	(void)!symlink(name, "link");
	(void)!access("link", R_OK);
	rename(name, "other");
	unlink("link");
	unlink("other");
	mkdir(name, 0700);
	unlinkat(AT_FDCWD, name, AT_REMOVEDIR);

	struct rlimit limit = {0};
	prlimit(0, RLIMIT_CORE, &limit, &limit);
	kill(getpid(), 0);
	(void)!mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);

	struct sockaddr_in inet = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int datagrams = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	(void)!bind(datagrams, (struct sockaddr *)&inet, sizeof inet);
	struct sockaddr_un local = {AF_UNIX, "socket"};
	datagrams = socket(AF_UNIX, SOCK_DGRAM, 0);
	(void)!bind(datagrams, (struct sockaddr *)&local, sizeof local);
	sendto(datagrams, "", 0, MSG_DONTWAIT, (struct sockaddr *)&local, sizeof local);
	unlink("socket");
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "threads"))
		return crowd();
	if (!strcmp(mode, "processes")) {
		fork();
		fork();
		crowd();
		while (wait(NULL) > 0)
			continue;
		return 0;
	}
	if (!strcmp(mode, "repeat"))
		return call_times(argv[2]);
	if (!strcmp(mode, "pause"))
		return pause_between(argv[2], argv[3], argc > 4);
	if (!strcmp(mode, "signals"))
		return watch_signals(argc > 2 ? SIGPIPE : 0);
	if (!strcmp(mode, "kinds"))
		return many_kinds(argv[2]);
	if (!strcmp(mode, "mkdir"))
		return syscall(SYS_mkdirat, AT_FDCWD, argc > 2 ? argv[2] : (char *)8, 0700) < 0 ? errno : 0;
	if (!strcmp(mode, "redirect"))
		dup2(open(argv[2], O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
	if (!strcmp(mode, "limit")) {
		struct rlimit limit = {strtoul(argv[2], NULL, 10), RLIM_INFINITY};
		setrlimit(RLIMIT_FSIZE, &limit);
		getppid();
		limit.rlim_cur = RLIM_INFINITY;
		setrlimit(RLIMIT_FSIZE, &limit);
	}
	printf("%d\n", getppid());
	return 0;
}
