/* subject SCENE does something that a trace must show. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 4
#define NO_FILE 999

static long rounds;

/* Each is a call that fails at once, and that carries its number. */
static void *count_up(void *unused)
{
	for (long i = 0; i < rounds; i++)
		lseek(NO_FILE, i, SEEK_SET);
	return unused;
}

static void threads(void)
{
	pthread_t started[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&started[i], NULL, count_up, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(started[i], NULL);
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static void *become_true(void *unused)
{
	execl("/bin/true", "true", NULL);
	return unused;
}

static void beside(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
}

static void ignore(int number)
{
	(void)number;
}

static void sockets(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	char bytes[8];
	struct iovec parts[] = {{bytes, 2}, {bytes + 2, 6}};
	int pair[2], watcher = epoll_create1(EPOLL_CLOEXEC), udp = socket(AF_INET, SOCK_DGRAM, 0);
	struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u64 = 7};

	setsockopt(udp, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	getsockopt(udp, SOL_SOCKET, SO_TYPE, &(int){0}, &(socklen_t){sizeof(int)});
	(void)!bind(udp, (void *)&address, sizeof address);
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair);
	getsockname(pair[0], (void *)&(struct sockaddr_un){0}, &(socklen_t){sizeof(struct sockaddr_un)});
	(void)!connect(pair[0], (void *)&(struct sockaddr_un){AF_UNIX, "missing"}, sizeof(struct sockaddr_un));
	sendmsg(pair[0], &(struct msghdr){.msg_iov = &(struct iovec){"hello", 5}, .msg_iovlen = 1}, MSG_NOSIGNAL);
	poll((struct pollfd[]){{pair[0], POLLIN, 0}, {pair[1], POLLIN | POLLPRI, 0}}, 2, -1);
	epoll_ctl(watcher, EPOLL_CTL_ADD, pair[1], &event);
	epoll_wait(watcher, &event, 1, 0);
	(void)!readv(pair[1], parts, 2);
}

/* No line of this holds an address, so strace's are the right ones to the letter. */
static void decode(void)
{
	static const char odd[] = "\0\0011\177\377\t\n\"\\ and more than thirty-two bytes";
	char bytes[64];
	int ends[2], fd = openat(AT_FDCWD, "a \"file\"\n\303\251", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
	sigset_t set;

	(void)!write(fd, odd, sizeof odd);
	(void)!pread(fd, bytes, 5, 1);
	(void)!writev(fd, (struct iovec[]){{"a", 1}, {"bc", 2}}, 2);
	lseek(fd, -1, SEEK_END);
	syscall(SYS_newfstatat, fd, "", &(struct stat){0}, AT_EMPTY_PATH);
	syscall(SYS_newfstatat, AT_FDCWD, "/dev/null", &(struct stat){0}, 0);
	fcntl(fd, F_GETFD);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	(void)!symlinkat("target", AT_FDCWD, "link");
	(void)!readlinkat(AT_FDCWD, "link", bytes, sizeof bytes);
	unlinkat(AT_FDCWD, "link", AT_REMOVEDIR);
	syscall(SYS_openat, AT_FDCWD, 1L, O_RDONLY);
	syscall(SYS_write, fd, 1L, 5L);
	(void)!pipe2(ends, O_NONBLOCK);
	umask(022);
	syscall(SYS_futex, NULL, FUTEX_WAKE_PRIVATE, 1);
	uname(&(struct utsname){0});
	getrlimit(RLIMIT_CORE, &(struct rlimit){0});
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGRTMIN);
	sigprocmask(SIG_SETMASK, &set, NULL);
	sigprocmask(SIG_UNBLOCK, &set, &(sigset_t){0});
	nanosleep(&(struct timespec){0, 1}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, &(struct itimerval){0});
	sockets();
}

static void child_that_is_killed(void)
{
	pid_t child = fork();

	if (!child) {
		count_up(NULL);
		raise(SIGKILL);
	}
	waitpid(child, &(int){0}, 0);
}

int main(int count, char **words)
{
	const char *scene = words[1];

	rounds = count > 2 ? strtol(words[2], NULL, 10) : 0;
	close(NO_FILE); /* marks where the loader has finished */
	if (strcmp(scene, "decode") == 0) {
		decode();
	} else if (strcmp(scene, "threads") == 0) {
		threads();
	} else if (strcmp(scene, "clock") == 0) {
		clock_gettime(CLOCK_REALTIME, &(struct timespec){0});
	} else if (strcmp(scene, "unknown") == 0) {
		syscall(600, 1L, 2L, 3L, 4L, 5L, 6L);
	} else if (strcmp(scene, "handler") == 0) {
		signal(SIGUSR1, ignore);
		kill(getpid(), SIGUSR1);
	} else if (strcmp(scene, "exit-beside") == 0) {
		beside(wait_for_ever);
		(void)!getchar();
		return 3;
	} else if (strcmp(scene, "exec-beside") == 0) {
		beside(become_true);
		pause();
	} else if (strcmp(scene, "killed-child") == 0) {
		child_that_is_killed();
	} else {
		count_up(NULL);
		if (strcmp(scene, "crash") == 0)
			*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
		if (strcmp(scene, "kill") == 0)
			kill(getpid(), SIGKILL);
		if (strcmp(scene, "exec") == 0)
			become_true(NULL);
	}
	return 0;
}
