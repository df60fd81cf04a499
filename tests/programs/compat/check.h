/* What the compatibility programs share. A program is a set of cases, and runs the one that argv[1] names. A case
 * checks its own results, so that the native run proves the expectations, and prints what must merely be the same. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAKED_PARENT 7654321 /* what the tests' policy returns for getppid: above any real PID */
#define BAD_POINTER ((void *)0x1000)
#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) ((condition) ? (void)0 : failed(__FILE__, __LINE__, #condition))
#define CHECK_FAILS(call, error) CHECK((errno = 0, (long)(call) == -1) && errno == (error))

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(name)                                                                                                     \
	static void name(void);                                                                                        \
	__attribute__((section("cases"), used)) static const struct test_case case_##name = {#name, name};             \
	static void name(void)

extern const struct test_case __start_cases[], __stop_cases[];
static bool confined;            /* is the tests' policy in force? */
static const char *refused_file; /* exists, and the policy refuses it */
static char **arguments;

__attribute__((noreturn)) static inline void failed(const char *file, int line, const char *condition)
{
	char text[512];
	int length = snprintf(text, sizeof text, "%s:%d: not true: %s (errno %d)\n", file, line, condition, errno);
	_exit(write(2, text, length) == length ? 99 : 98);
}

static inline void check_parent(long parent)
{
	CHECK(parent >= 0 && (parent == FAKED_PARENT) == confined);
}

/* Makes a call for the fast lane and one for the slow lane, and checks that the policy decided both. */
static inline void check_policy(void)
{
	int saved = errno;
	check_parent(getppid());
	long descriptor = syscall(SYS_openat, AT_FDCWD, refused_file, O_RDONLY);
	CHECK(confined ? descriptor == -1 && errno == EACCES : descriptor >= 0 && syscall(SYS_close, descriptor) == 0);
	errno = saved;
}

/* The exit status, or the negated signal. */
static inline int wait_for(pid_t child)
{
	int status;
	CHECK(child > 0);
	while (waitpid(child, &status, __WALL) != child)
		CHECK(errno == EINTR);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static inline int status_of(void (*body)(void))
{
	pid_t child = fork();
	if (child == 0) {
		body();
		_exit(0);
	}
	return wait_for(child);
}

static inline void exec_case(const char *name)
{
	execl(arguments[0], arguments[0], name, (char *)NULL);
	CHECK(!"the exec succeeds");
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, body, argument) == 0);
	return thread;
}

static inline void *join(pthread_t thread)
{
	void *result;
	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action;
	memset(&action, 0, sizeof action);
	action.sa_sigaction = handler;
	action.sa_flags = SA_SIGINFO | flags;
	CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void mask(int how, int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline bool is_blocked(int number)
{
	sigset_t set;
	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
	return sigismember(&set, number);
}

/* Sends SIGALRM every so many microseconds; zero stops it. */
static inline void tick_every(long microseconds)
{
	if (microseconds < 1000)
		microseconds *= SLOWDOWN;
	struct itimerval timer = {{0, microseconds}, {0, microseconds}};
	CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static inline char *read_text(const char *path, char *text, size_t size)
{
	int descriptor = open(path, O_RDONLY);
	ssize_t length = read(descriptor, text, size - 1);
	CHECK(length >= 0 && close(descriptor) == 0);
	text[length] = 0;
	return text;
}

/* A figure of /proc/self/status, such as "VmRSS:" in KiB. */
static inline long own_status(const char *field)
{
	char text[4096];
	const char *line = strstr(read_text("/proc/self/status", text, sizeof text), field);
	CHECK(line);
	return strtol(line + strlen(field), NULL, 10);
}

static inline void wait_until_asleep(pid_t thread)
{
	char path[64], text[512];
	snprintf(path, sizeof path, "/proc/%d/stat", thread);
	while (!strstr(read_text(path, text, sizeof text), ") S "))
		usleep(500);
}

int main(int count, char **words)
{
	arguments = words;
	confined = getenv("CONFINED");
	refused_file = getenv("REFUSED_FILE");
	setvbuf(stdout, NULL, _IONBF, 0);
	for (const struct test_case *each = __start_cases; count > 1 && each < __stop_cases; each++)
		if (strcmp(each->name, words[1]) == 0) {
			each->run();
			return 0;
		}
	CHECK(!"argv[1] names a case");
}
