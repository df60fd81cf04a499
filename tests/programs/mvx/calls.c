/* Each case writes down what it sees, so a follower that sees anything else diverges. */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))
#define LARGE (3 << 20)

static volatile sig_atomic_t caught;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void count(int number)
{
	(void)number;
	caught++;
}

static void surroundings(void)
{
	struct timespec precise;
	struct timeval rough;
	unsigned long random = 0, cycles = 0;

	clock_gettime(CLOCK_MONOTONIC, &precise);
	gettimeofday(&rough, NULL);
	(void)!getrandom(&random, sizeof random, 0);
#ifdef __x86_64__
	cycles = __builtin_ia32_rdtsc();
#endif
	SAY("%ld %ld %ld %lx %lu %d %d done\n", precise.tv_nsec, rough.tv_usec, time(NULL), random, cycles, getpid(),
	    getppid());
}

/* So many that the leader turns to the vDSO, which answers the last kind with a system call. */
static void clocks(void)
{
	struct timespec time;
	unsigned long sum = 0;

	signal(SIGALRM, count);
	ualarm(1000, 1000);
	for (int i = 0; i < 30000; i++) {
		clock_gettime(i % 100 ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, &time);
		sum += (unsigned long)time.tv_nsec;
	}
	ualarm(0, 0);
	SAY("%lu done\n", sum);
}

static void *in_thread(void *pipe_end)
{
	int id = gettid();

	(void)!write(*(int *)pipe_end, &id, sizeof id);
	return NULL;
}

static void threads(void)
{
	int ends[2], id = 0;

	(void)!pipe(ends);
	for (int i = 0; i < 50; i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, in_thread, &ends[1]);
		(void)!read(ends[0], &id, sizeof id);
		pthread_join(thread, NULL);
		SAY("%d ", id);
	}
	SAY("done\n");
}

static void *wait_for_signal(void *unused)
{
	sigset_t none;

	sigemptyset(&none);
	sigsuspend(&none);
	SAY("%d ", caught);
	return unused;
}

static void signals(void)
{
	struct sigaction action = {.sa_handler = count};
	pthread_t thread;
	sigset_t set;
	int ends[2];

	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	raise(SIGUSR1);
	SAY("%d ", caught);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	pthread_create(&thread, NULL, wait_for_signal, NULL);
	pthread_kill(thread, SIGUSR1);
	pthread_join(thread, NULL);
	raise(SIGUSR1);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	SAY("%d ", caught);
	(void)!pipe(ends);
	ualarm(20000, 20000);
	SAY("%s done\n", read(ends[0], &set, 1) < 0 && errno == EINTR ? "interrupted" : "wrong");
}

/* Each signal finds the program between two calls. */
static void storm(void)
{
	signal(SIGALRM, count);
	ualarm(1000, 1000);
	while (caught < 100) {
		for (volatile int i = 0; i < 20000; i++)
			;
		dprintf(1, "%d ", caught);
	}
	SAY("done\n");
}

static void busy(void)
{
	signal(SIGALRM, count);
	ualarm(10000, 0);
	while (!caught)
		;
	SAY("done\n");
}

static void timeout(void)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec = until.tv_nsec < 900000000 ? until.tv_nsec + 50000000 : 999999999;
	pthread_mutex_lock(&lock);
	SAY("%d done\n", pthread_cond_timedwait(&never, &lock, &until));
}

static void pointers(void)
{
	int set = epoll_create1(0), ends[2], *own = malloc(sizeof *own);
	struct epoll_event event = {EPOLLOUT, {own}};
	struct sigevent notice = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2, .sigev_value.sival_ptr = own};
	sigset_t signals;
	siginfo_t info;
	timer_t timer;

	(void)!pipe(ends);
	epoll_ctl(set, EPOLL_CTL_ADD, ends[1], &event);
	epoll_ctl(set, EPOLL_CTL_ADD, ends[1], &(struct epoll_event){EPOLLOUT, {NULL}});
	epoll_wait(set, &event, 1, -1);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	timer_create(CLOCK_MONOTONIC, &notice, &timer);
	timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL);
	sigwaitinfo(&signals, &info);
	SAY("%s\n", event.data.ptr == own && info.si_value.sival_ptr == own ? "done" : "wrong");
}

static void processes(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		SAY("%d %d ", getpid(), getppid());
		_exit(7);
	}
	waitpid(child, &status, 0);
	SAY("%d %d ", child, status);
	if (!(child = fork()))
		for (;;)
			pause();
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
	SAY("%d %d ", status, posix_spawn(&child, "/nonexistent", NULL, NULL, (char *[]){"x", NULL}, NULL));
	(void)!posix_spawn(&child, "/bin/echo", NULL, NULL, (char *[]){"echo", "-n", "spawned ", NULL}, NULL);
	waitpid(child, &status, 0);
	(void)!chdir("/bin");
	execl("./echo", "echo", "done", NULL);
}

static void messages(void)
{
	char first[3] = "", second[8] = "", control[CMSG_SPACE(sizeof(int))];
	struct iovec sent = {"message", 7}, parts[] = {{first, 2}, {second, 7}};
	struct msghdr message = {NULL, 0, &sent, 1, control, sizeof control, 0};
	struct pollfd polled = {.events = POLLIN};
	int ends[2], passed = 1;

	socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
	*CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &passed, sizeof passed);
	sendmsg(ends[0], &message, 0);
	polled.fd = ends[1];
	poll(&polled, 1, -1);
	message = (struct msghdr){NULL, 0, parts, 2, control, sizeof control, 0};
	(void)!recvmsg(ends[1], &message, 0);
	memcpy(&passed, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof passed);
	dprintf(passed, "%s %s %d done\n", first, second, polled.revents);
}

/* More than a ring holds. With an argument, a byte far from the start differs. */
static void large(const char *mark)
{
	int random = open("/dev/urandom", O_RDONLY), file = open("large", O_RDWR | O_CREAT | O_EXCL, 0600);
	char *bytes = malloc(LARGE);

	(void)!read(random, bytes, LARGE);
	memcpy(bytes + LARGE - 1000, mark, strlen(mark));
	(void)!write(file, bytes, LARGE);
	SAY("%s\n", memcmp(mmap(NULL, LARGE, PROT_READ, MAP_PRIVATE, file, 0), bytes, LARGE) == 0 ? "done" : "wrong");
}

static void shared_mapping(void)
{
	int file = open("mapped", O_RDWR | O_CREAT, 0600);

	(void)!ftruncate(file, 1);
	++*(char *)mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	SAY("done\n");
}

static void protected_mapping(void)
{
	int file = open("mapped", O_RDWR | O_CREAT, 0600);

	(void)!ftruncate(file, 1);

	char *byte = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);

	mprotect(byte, 1, PROT_READ | PROT_WRITE);
	++*byte;
	SAY("done\n");
}

/* The kernel writes the part that lies before the hole. */
static void over_read(void)
{
	long page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	munmap(pages + page, page);
	snprintf(pages + page - 32, 32, "%p", (void *)pages);
	(void)!write(open("leaked", O_WRONLY | O_CREAT, 0600), pages + page - 32, 1000);
}

static void buffered(void)
{
	puts("done");
}

/* A registration outlives its number, and a child's shows in its parent. */
static void registrations(void)
{
	int set = epoll_create1(0), first[2], second[2], *own = malloc(sizeof *own);
	struct epoll_event events[2];

	(void)!pipe(first);
	(void)!pipe(second);
	epoll_ctl(set, EPOLL_CTL_ADD, first[1], &(struct epoll_event){EPOLLOUT, {own}});
	(void)!dup(first[1]);
	dup2(second[0], first[1]);
	epoll_ctl(set, EPOLL_CTL_ADD, first[1], &(struct epoll_event){EPOLLIN, {own + 1}});
	if (!fork())
		_exit(epoll_ctl(set, EPOLL_CTL_ADD, second[1], &(struct epoll_event){EPOLLOUT, {.u64 = 333}}));
	wait(NULL);
	SAY("%s\n", epoll_wait(set, events, 2, -1) == 2 && events[0].data.ptr == own && events[1].data.u64 == 333
	                    ? "done"
	                    : "wrong");
}

static void *signal_main(void *thread)
{
	SAY("%d %d ", getpid(), pthread_kill(*(pthread_t *)thread, SIGUSR1));
	return NULL;
}

/* With an argument it crashes half-way. */
static void inheritance(const char *crashes)
{
	pthread_t self = pthread_self(), thread;
	pid_t pid = getpid();

	signal(SIGUSR1, count);
	alarm(1000);
	mkdir("stage", 0700);
	(void)!chdir("stage");
	rename("../stage", "../final");
	SAY("%d ", pid);
	if (crashes)
		abort();
	close(creat("result", 0600));
	pthread_create(&thread, NULL, signal_main, &self);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(dprintf(1, "%d %d ", getppid(), kill(pid, 0)) < 0);
	wait(NULL);
	SAY("%d %d\n", caught, alarm(0) > 900);
}

static void group(void)
{
	signal(SIGUSR1, count);
	if (!fork())
		_exit(kill(0, SIGUSR1) || usleep(200000));
	while (wait(NULL) > 0 || errno == EINTR)
		;
	SAY("%d\n", caught);
}

static void asynchronous(void)
{
	SAY("%ld done\n", syscall(SYS_io_setup, 1, &(aio_context_t){0}));
}

/* Waits for a line after each batch of calls. */
static void many(void)
{
	int zero = open("/dev/zero", O_RDONLY), calls;
	char byte;

	while (scanf("%d", &calls) == 1) {
		while (calls--)
			(void)!read(zero, &byte, 1);
		SAY("done\n");
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {{"surroundings", surroundings},
	             {"clocks", clocks},
	             {"threads", threads},
	             {"signals", signals},
	             {"storm", storm},
	             {"busy", busy},
	             {"timeout", timeout},
	             {"pointers", pointers},
	             {"processes", processes},
	             {"messages", messages},
	             {"shared_mapping", shared_mapping},
	             {"asynchronous", asynchronous},
	             {"many", many},
	             {"protected_mapping", protected_mapping},
	             {"over_read", over_read},
	             {"buffered", buffered},
	             {"registrations", registrations},
	             {"group", group}};

	if (argc > 1 && strcmp(argv[1], "large") == 0)
		large(argc > 2 ? argv[2] : "");
	if (argc > 1 && strcmp(argv[1], "inheritance") == 0)
		inheritance(argv[2]);
	for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
		if (strcmp(argv[1], cases[i].name) == 0)
			cases[i].run();
	return 0;
}
