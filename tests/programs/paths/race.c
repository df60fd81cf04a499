/*
 * race buffer|link|folder|directory|address TRIES: in a folder that holds public/file and secret/file, one thread keeps
 * changing where a path leads while another uses it. Prints how often it reached the public file, was refused, and
 * reached the secret one.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address = {AF_UNIX, "public/socket"};
static char path[PATH_MAX];
static char *volatile flipped;
static long reached_public, refused, reached_secret;

static void *flip(void *unused)
{
	static const char names[2][6] = {"secret", "public"};

	for (unsigned turn = 0;; turn++)
		memcpy(flipped, names[turn % 2], sizeof *names);
	return unused;
}

/* The name is by turns a real file or folder, and a link to the secret one. */
static void *swap(void *name)
{
	while (renameat2(AT_FDCWD, name, AT_FDCWD, "other", RENAME_EXCHANGE) == 0)
		;
	perror("renameat2");
	exit(1);
}

static void *wander(void *unused)
{
	while (chdir("../secret") == 0 && chdir("../public") == 0)
		;
	return unused;
}

/* Only the secret file is not empty. */
static void count(long result, const struct stat *status)
{
	if (result < 0)
		refused += errno == EDOM;
	else
		++*(status->st_size ? &reached_secret : &reached_public);
}

static void use_path(long try)
{
	struct stat status;
	int fd = open(path, O_RDONLY);

	count(fd < 0 ? fd : fstat(fd, &status), &status);
	if (fd >= 0)
		close(fd);
	if (try % 8 == 0)
		count(stat(path, &status), &status);
	if (try % 8 == 4 && lstat(path, &status) == 0 && !S_ISLNK(status.st_mode))
		count(0, &status);
}

static void use_address(int client)
{
	struct sockaddr_un peer;
	socklen_t size = sizeof peer;

	if (connect(client, (struct sockaddr *)&address, sizeof address) < 0)
		refused += errno == EDOM;
	else if (getpeername(client, (struct sockaddr *)&peer, &size) == 0)
		++*(strstr(peer.sun_path, "secret/socket") ? &reached_secret : &reached_public);
}

int main(int argc, char **argv)
{
	if (argc != 3 || !getcwd(path, sizeof path - 32))
		return 2;
	char *end = path + strlen(path), kind = argv[1][0];
	int client = socket(AF_UNIX, SOCK_DGRAM, 0);
	pthread_t thread;

	memcpy(end, "/public/file", sizeof "/public/file");
	flipped = kind == 'a' ? address.sun_path : end + 1;
	if (kind == 'a' || kind == 'b')
		pthread_create(&thread, NULL, flip, NULL);
	else if (kind == 'd' && chdir("public") == 0) {
		memcpy(path, "file", sizeof "file");
		pthread_create(&thread, NULL, wander, NULL);
	} else if (symlink(kind == 'l' ? "../secret/file" : "secret", "other") == 0)
		pthread_create(&thread, NULL, swap, kind == 'l' ? "public/file" : "public");

	/* On a busy machine the other thread may be slow to start. */
	for (long try = 0, tries = atol(argv[2]); try < tries || (try < 50 * tries && !(refused && reached_public));
	     try++)
		kind == 'a' ? use_address(client) : use_path(try);
	printf("%ld %ld %ld\n", reached_public, refused, reached_secret);
	return 0;
}
