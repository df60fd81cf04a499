/*
 * The program whose logs and traces are in tests/fixtures. It works in the current directory.
 *
 *	job        copies in/data to out/copy, in a child
 *	job odd    makes a call for each kind of record; run it only under logging.pol, which refuses most of them
 *	job flood  makes more calls than a log takes
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void connect_to(const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);

	(void)connect(fd, address, size);
	close(fd);
}

static int make_odd_calls(void)
{
	struct sockaddr_in inet = {
	        .sin_family = AF_INET, .sin_port = htons(8080), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	struct sockaddr_in6 inet6 = {.sin6_family = AF_INET6, .sin6_port = htons(443), .sin6_addr = in6addr_loopback};
	struct sockaddr_un named = {AF_UNIX, "run/socket"}, abstract = {AF_UNIX, "\0job"};
	static char *long_argv[1100];
	uint64_t how[3] = {O_RDONLY};
	struct stat status;

	connect_to(&inet, sizeof inet);
	connect_to(&inet6, sizeof inet6);
	connect_to(&named, sizeof named);
	connect_to(&abstract, sizeof abstract.sun_family + 4);
	open("out/caf\xc3\xa9\xff\n\"", O_WRONLY | O_CREAT, 0644);
	open("in", O_DIRECTORY);
	lstat("in/link", &status);
	lstat("in/disk", &status);
	syscall(SYS_renameat2, AT_FDCWD, "in/data", AT_FDCWD, "out/data", 0);
	syscall(SYS_openat2, AT_FDCWD, "in/data", how, sizeof how);
	syscall(SYS_openat, AT_FDCWD, 8L, O_RDONLY);
	syscall(SYS_lseek, 0, 1L << 60, SEEK_SET);
	syscall(999);
	syscall(SYS_getuid);
	fsync(1);
	fsync(1);
	srand(1);
	for (size_t i = 0; i + 1 < sizeof long_argv / sizeof *long_argv; i++)
		long_argv[i] = "a";
	execv("git", long_argv);
	return mkdir("new", 0700);
}

int main(int count, char **words)
{
	struct timespec now;
	char data[16];

	if (count > 1 && strcmp(words[1], "odd") == 0)
		return make_odd_calls();
	if (count > 1) {
		for (int i = 0; i < 30000; i++)
			getppid();
		return 0;
	}

	ssize_t size = read(open("in/data", O_RDONLY), data, sizeof data);

	open("in/absent", O_RDONLY);
	clock_gettime(CLOCK_REALTIME, &now);
	if (fork() == 0)
		_exit(write(open("out/copy", O_WRONLY | O_CREAT | O_TRUNC, 0644), data, size) != size);
	return wait(NULL) < 0;
}
