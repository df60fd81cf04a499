/* The descriptors that the runtime opens while it judges a call neither collide with the program's nor run out. */
#include "check.h"

#include <dirent.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ROUNDS (20000 / SLOWDOWN)

static volatile bool done;
static int server;

/* None of these calls takes a descriptor natively. */
static void *use_paths(void *unused)
{
	struct sockaddr_un address = {AF_UNIX, "socket"};
	struct stat status;
	char text[8];

	while (!done) {
		CHECK(stat("/etc/passwd", &status) == 0 && S_ISREG(status.st_mode));
		CHECK(stat("/usr/bin/../lib", &status) == 0 && S_ISDIR(status.st_mode));
		CHECK(rename("a", "b") == 0 && rename("b", "a") == 0 && chmod("a", 0700) == 0);
		CHECK(readlink("./a/../link", text, sizeof text) == 1);
		CHECK(sendto(server, "x", 1, 0, (void *)&address, sizeof address) == 1 && read(server, text, 1) == 1);
	}
	return unused;
}

/* Calls `round` with a file of its own and the lowest free number, beside a thread that uses paths. */
static void beside_paths(void (*round)(int own, int free), int rounds)
{
	struct sockaddr_un address = {AF_UNIX, "socket"};

	server = socket(AF_UNIX, SOCK_DGRAM, 0);
	CHECK(mkdir("a", 0700) == 0 && symlink("a", "link") == 0 &&
	      bind(server, (void *)&address, sizeof address) == 0);

	int own = open("/dev/null", O_WRONLY);
	pthread_t thread = start_thread(use_paths, NULL);

	for (int i = 0; i < rounds; i++) {
		round(own, own + 1 + i % 2);
		for (volatile int pause = i % 997; pause--;)
			;
	}
	done = true;
	join(thread);
}

static void duplicate(int own, int free)
{
	CHECK(dup3(own, free, O_CLOEXEC) == free && write(free, "x", 1) == 1 && close(free) == 0);
	CHECK(dup2(own, free) == free && write(free, "x", 1) == 1 && close_range(free, ~0U, 0) == 0);
}

CASE(dup2_onto_a_free_number)
{
	beside_paths(duplicate, ROUNDS);
}

static void close_nothing(int own, int free)
{
	CHECK_FAILS(close(free), EBADF);
	CHECK(close_range(own + 1, ~0U, 0) == 0);
}

CASE(close_of_a_free_number)
{
	beside_paths(close_nothing, ROUNDS);
}

static void fork_and_look(int own, int free)
{
	pid_t child = fork();

	if (child == 0)
		_exit(fcntl(free, F_GETFD) != -1 || fcntl(own, F_GETFD) == -1);
	CHECK(wait_for(child) == 0);
}

CASE(a_child_inherits_no_pin)
{
	beside_paths(fork_and_look, ROUNDS / 100);
}

static void audit(int own, int free)
{
	DIR *listing = opendir("/proc/self/fd");
	struct stat status;

	for (struct dirent *entry; (entry = readdir(listing));)
		CHECK(fstatat(dirfd(listing), entry->d_name, &status, 0) == 0);
	CHECK(closedir(listing) == 0 && own < free);
}

CASE(no_pin_is_listed)
{
	beside_paths(audit, ROUNDS / 10);
}

static volatile pid_t reader;

static void *read_fifo(void *unused)
{
	char byte;

	reader = gettid();

	int fifo = open("./a/../fifo", O_RDONLY);

	CHECK(fifo >= 0 && read(fifo, &byte, 1) == 1);
	return unused;
}

/* The blocked open has taken number 4, and its pin has the next. */
CASE(dup2_beside_a_blocked_open)
{
	CHECK(mkdir("a", 0700) == 0 && mkfifo("fifo", 0600) == 0 && open("/dev/null", O_WRONLY) == 3);

	pthread_t thread = start_thread(read_fifo, NULL);

	while (!reader)
		usleep(1000);
	usleep(100000 * SLOWDOWN);
	wait_until_asleep(reader);
	for (int number = 5; number < 9; number++)
		CHECK(dup2(3, number) == number);
	CHECK(write(open("fifo", O_WRONLY), "x", 1) == 1);
	join(thread);
	for (int number = 5; number < 9; number++)
		CHECK(write(number, "x", 1) == 1);
}

static void expect_limit(rlim_t soft, rlim_t hard)
{
	struct rlimit limit;

	CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == soft && limit.rlim_max == hard);
}

static void *use_paths_at_the_limit(void *name)
{
	struct stat status;

	for (int i = 0; i < 200; i++) {
		CHECK(stat("/etc/passwd", &status) == 0 && stat("/usr/bin/../lib", &status) == 0);
		CHECK(mkdir(name, 0700) == 0 && rename(name, (char *)name + 1) == 0 && rmdir((char *)name + 1) == 0);
		CHECK(confined == (access(refused_file, R_OK) == -1 && errno == EACCES));
	}
	return NULL;
}

static void *fail_to_open(void *unused)
{
	int pair[2];

	while (!done) {
		CHECK_FAILS(dup(0), EMFILE);
		CHECK_FAILS(socket(AF_UNIX, SOCK_STREAM, 0), EMFILE);
		CHECK_FAILS(pipe(pair), EMFILE);
		CHECK_FAILS(open("/etc/passwd", O_RDONLY), EMFILE);
	}
	return unused;
}

static void fill_and_use_paths(void)
{
	int last = -1;

	for (int fd; (fd = fcntl(0, F_DUPFD_CLOEXEC, 0)) >= 0;)
		last = fd;

	pthread_t thread = start_thread(use_paths_at_the_limit, "xa");

	use_paths_at_the_limit("xb");
	join(thread);

	/* The room that is made for the pins is not another thread's to take. */
	done = false;
	thread = start_thread(fail_to_open, NULL);
	use_paths_at_the_limit("xb");
	done = true;
	join(thread);
	CHECK_FAILS(open("/usr/bin/../../dev/null", O_RDONLY), EMFILE);
	CHECK_FAILS(dup(0), EMFILE);
	CHECK(close(last) == 0 && open("/usr/bin/../../dev/null", O_RDONLY | O_CLOEXEC) == last);
	use_paths_at_the_limit("xb");
}

CASE(then_expect_a_limit_of_64)
{
	expect_limit(64, 64);
	fill_and_use_paths();
}

CASE(paths_work_at_the_soft_limit)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 1024}) == 0);
	fill_and_use_paths();
}

static void *end_at_once(void *unused)
{
	return unused;
}

/* The table stops being shared while it is claimed. A claim that was left behind would stall each later thread. */
CASE(threads_come_and_go_at_the_limit)
{
	struct stat status;

	join(start_thread(end_at_once, NULL));
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 1024}) == 0);
	while (dup(0) >= 0)
		;
	for (int i = 0; i < ROUNDS / 10; i++) {
		pthread_t thread = start_thread(end_at_once, NULL);

		CHECK(stat("/usr/bin/../lib", &status) == 0);
		join(thread);
	}
}

CASE(paths_work_at_a_lowered_hard_limit)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
	then_expect_a_limit_of_64();
	exec_case("then_expect_a_limit_of_64");
}

static void raise_without_privilege(void)
{
	CHECK(geteuid() || setuid(65534) == 0 || errno == EINVAL);
	if (geteuid())
		CHECK_FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 65}), EPERM);
}

CASE(a_lowered_hard_limit_binds)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 64}) == 0 && status_of(raise_without_privilege) == 0);
	CHECK_FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){65, 64}), EINVAL);
	CHECK_FAILS(setrlimit(RLIMIT_NOFILE, BAD_POINTER), EFAULT);
	expect_limit(32, 64);
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0 && dup2(0, 63) == 63);
	CHECK_FAILS(dup2(0, 64), EBADF);
}

static void list(const char *path, size_t room)
{
	int directory = open(path, O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char entries[4096];

	for (long size; (size = syscall(SYS_getdents64, directory, entries, room));) {
		CHECK(size > 0);
		for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen)
			printf("%s ", ((struct dirent64 *)at)->d_name);
	}
	CHECK(close(directory) == 0);
}

CASE(listings_are_native)
{
	struct rlimit limit;

	CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && dup2(0, limit.rlim_cur > 5000 ? 5000 : 100) > 0);
	for (size_t room = 24; room <= 4096; room *= 5) {
		list("/proc/self/fd", room);
		list("/proc/thread-self/fdinfo", room);
		list("/dev/fd/", room);
	}
}
