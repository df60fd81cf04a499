#include "sandboxd/launch/log_target.h"

#include "sandboxd/launch/log_exposure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define READER_WAIT_MILLISECONDS 5000
#define RETRY_MILLISECONDS 10

static void choose_socket(char name[SOCKET_NAME_SIZE], const char *variable, const char *usual)
{
	const char *path = getenv(variable);

	path = path && *path ? path : usual;
	if (snprintf(name, SOCKET_NAME_SIZE, "%s", path) >= SOCKET_NAME_SIZE) {
		errno = ENAMETOOLONG;
		launch_fail("%s", variable);
	}
}

/* systemd puts the device and inode of the journal's stream into $JOURNAL_STREAM. */
static bool is_journal_stream(const struct stat *status)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char identity[48];

	snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
	return stream && strcmp(stream, identity) == 0;
}

static void prepare_hints(struct hint_settings *hints, const struct launch *launch)
{
	char resolved[PATH_MAX];
	const char *home = getenv("HOME");

	for (const char *at = launch->policy.flags->head; *at; at++)
		hints->last_denial += *at == '\n';
	if (home && realpath(home, resolved))
		memcpy(hints->home, resolved, strnlen(resolved, sizeof hints->home - 1));
}

void log_target_choose(struct settings *settings, const struct launch *launch)
{
	struct stat status;

	if (launch->log)
		settings->log = strcmp(launch->log, "-") == 0         ? LOG_TO_STDERR
		                : strcmp(launch->log, "journal") == 0 ? LOG_TO_JOURNAL
		                                                      : LOG_TO_FILE;
	if (launch->gives_hints)
		prepare_hints(&settings->hints, launch);
	settings->audit = launch->audit;
	settings->skips_enoent = launch->skips_enoent;
	settings->learns = launch->learns;
	settings->drops_repeats =
	        launch->audit && (launch->learns || settings->log == LOG_TO_NOWHERE || settings->log == LOG_TO_STDERR);
	if (fstat(STDERR_FILENO, &status) == 0) {
		settings->stderr_device = status.st_dev;
		settings->stderr_inode = status.st_ino;
		settings->stderr_is_journal = is_journal_stream(&status);
		settings->stderr_can_stall = !S_ISREG(status.st_mode);
	}
	choose_socket(settings->syslog_socket, "DETOX_SYSLOG", "/dev/log");
	choose_socket(settings->journal_socket, "DETOX_JOURNAL", "/run/systemd/journal/socket");
}

/*
 * The socket is connected now, since a connection outlasts a chroot. A journal that is down does not stop the program,
 * and may come back.
 */
static int connect_journal(const struct settings *settings)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	memcpy(address.sun_path, settings->journal_socket, sizeof address.sun_path);
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return fd;
	fprintf(stderr, "detox: cannot reach the journal at %s: %m\n", address.sun_path);
	if (fd >= 0)
		close(fd);
	return -1;
}

/* With O_NONBLOCK no write blocks the program, and a named pipe gives ENXIO until it has a reader. */
static int open_file(const char *path)
{
	struct stat status;

	for (unsigned waited = 0;; waited += RETRY_MILLISECONDS) {
		int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK, 0600);

		if (fd >= 0)
			return fd;
		if (errno != ENXIO || stat(path, &status) < 0 || !S_ISFIFO(status.st_mode))
			launch_fail("cannot open the log %s", path);
		if (waited >= READER_WAIT_MILLISECONDS)
			launch_fail("nothing reads the log %s", path);
		usleep(RETRY_MILLISECONDS * 1000);
	}
}

int log_target_open(const struct settings *settings, const struct launch *launch)
{
	if (settings->log != LOG_TO_FILE)
		return settings->log == LOG_TO_JOURNAL ? connect_journal(settings) : -1;

	int fd = launch->learns ? dup((int)strtol(launch->log, NULL, 10)) : open_file(launch->log);

	if (fd < 0)
		launch_fail("cannot open the log");
	if (settings->is_supervised)
		log_warn_if_exposed(settings->policy, fd);
	return fd;
}
