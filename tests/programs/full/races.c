/*
 * races KIND TRIES [NUMBER]: the kin of paths/race.c, for calls that only the supervisor makes. It runs in a folder
 * that holds public/file and secret/file. Prints how often a try worked, was refused, and read the secret file. The
 * test sees for itself whether anything was changed or sent.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static long worked, refused, reached_secret;
static int number; /* a descriptor of the secret file, or a port */
static struct sockaddr_in host = {AF_INET};
static const struct sockaddr_un local = {AF_UNIX, "public/socket"};

static void must(int result)
{
	if (result < 0) {
		perror("races");
		exit(1);
	}
}

static void exchange(const char *one, const char *other)
{
	for (;;)
		must(renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE));
}

static void swap_file(void)
{
	must(symlink("../secret/file", "other"));
	exchange("public/file", "other");
}

static void swap_socket(void)
{
	must(symlink("../secret/socket", "other"));
	exchange("public/socket", "other");
}

static void swap_folder(void)
{
	must(symlink("secret", "other"));
	exchange("public", "other");
}

/* The folder's ".." is by turns the public folder and the one above. */
static void move_folder(void)
{
	must(mkdir("other", 0777));
	exchange("public/inner", "other");
}

static void swap_input(void)
{
	for (int public = open("public/file", O_RDONLY);;) {
		must(dup2(number, 0));
		usleep(1);
		must(dup2(public, 0));
		usleep(1);
	}
}

static void flip_host(void)
{
	for (unsigned turn = 0;; turn++)
		*(volatile in_addr_t *)&host.sin_addr.s_addr = htonl(INADDR_LOOPBACK + turn % 2);
}

/* Only the secret file is not empty. */
static int look_into(int fd)
{
	struct stat status;

	if (fd < 0)
		return fd;
	reached_secret += fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
	return close(fd);
}

static int change_mode(void)
{
	return chmod("public/file", 0600);
}

static int create(void)
{
	int result = look_into(open("public/new", O_WRONLY | O_CREAT, 0600));

	return result < 0 ? result : unlink("public/new");
}

static int climb(void)
{
	static int inner;

	inner = inner ?: open("public/inner", O_PATH);
	return look_into(openat(inner, "../secret/file", O_RDONLY));
}

static int reopen_input(void)
{
	return look_into(open("/dev/stdin", O_RDONLY));
}

static int bind_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0), result = bind(fd, (const void *)&local, sizeof local), error = errno;

	close(fd);
	unlink(local.sun_path);
	errno = error;
	return result;
}

static int send_to(int family, const void *address, socklen_t size)
{
	static int fd;

	fd = fd ?: socket(family, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	return sendto(fd, "", 1, 0, address, size) < 0 && errno != EAGAIN ? -1 : 0;
}

static int send_locally(void)
{
	return send_to(AF_UNIX, &local, sizeof local);
}

static int send_to_host(void)
{
	return send_to(AF_INET, &host, sizeof host);
}

static const struct race {
	const char *name;
	void (*disturb)(void);
	int (*try)(void);
} races[] = {
        {"mode", swap_file, change_mode},    {"create", swap_folder, create},    {"climb", move_folder, climb},
        {"input", swap_input, reopen_input}, {"bind", swap_folder, bind_socket}, {"socket", swap_socket, send_locally},
        {"host", flip_host, send_to_host},
};

static void *disturb(void *race)
{
	((const struct race *)race)->disturb();
	return NULL;
}

int main(int argc, char **argv)
{
	const struct race *race = races, *end = races + sizeof races / sizeof *races;
	pthread_t thread;

	while (argc > 2 && race < end && strcmp(race->name, argv[1]) != 0)
		race++;
	if (argc < 3 || race == end)
		return 2;
	number = argc > 3 ? atoi(argv[3]) : 0;
	host.sin_port = htons((uint16_t)number);
	host.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	pthread_create(&thread, NULL, disturb, (void *)race);
	/* On a busy machine the other thread may be slow to start. */
	for (long try = 0, tries = atol(argv[2]); try < tries || (try < 50 * tries && !(refused && worked)); try++)
		if (race->try() == 0)
			worked++;
		else
			refused += errno == EDOM;
	printf("%ld %ld %ld\n", worked, refused, reached_secret);
	return 0;
}
