/* Uses one part of libsystemd, named by the first argument, and says by its exit status alone whether that worked. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#define LARGE_ENTRY (20 << 20)

static bool notify(void)
{
	return sd_notify(0, "READY=1") > 0;
}

static bool store(void)
{
	return sd_pid_notify_with_fds(0, 0, "FDSTORE=1", (int[]){STDIN_FILENO}, 1) > 0;
}

static bool barrier(void)
{
	return sd_notify_barrier(0, 60000000) > 0;
}

static bool watchdog(void)
{
	return sd_booted() >= 0 && sd_watchdog_enabled(0, NULL) > 0 && sd_notify(0, "WATCHDOG=1") > 0;
}

static bool passed(void)
{
	char **names;

	return sd_listen_fds_with_names(0, &names) == 1 &&
	       sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) > 0 &&
	       accept(SD_LISTEN_FDS_START, NULL, NULL) >= 0;
}

/* The calls with which newer releases check $LISTEN_PIDFDID. */
static bool identity(void)
{
	int fd = (int)syscall(SYS_pidfd_open, getpid(), 0), mount;
	struct statfs system;
	struct stat status;

	return fd >= 0 && fstatfs(fd, &system) == 0 &&
	       name_to_handle_at(fd, "", &(struct file_handle){0}, &mount, AT_EMPTY_PATH) < 0 && errno == EOPNOTSUPP &&
	       fstat(fd, &status) == 0;
}

static bool entry(void)
{
	return sd_journal_print(LOG_INFO, "small") == 0;
}

static bool large_entry(void)
{
	static char field[LARGE_ENTRY];
	const struct iovec whole = {field, sizeof field};

	memset(field, 'x', sizeof field);
	memcpy(field, "MESSAGE=", sizeof "MESSAGE=" - 1);
	return sd_journal_sendv(&whole, 1) == 0;
}

static bool stream(void)
{
	return write(sd_journal_stream_fd("test", LOG_INFO, 0), "line\n", 5) == 5;
}

static bool system_log(void)
{
	openlog("test", LOG_PID, LOG_USER);
	syslog(LOG_INFO, "line");
	return true;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		bool (*works)(void);
	} parts[] = {{"notify", notify},     {"store", store},      {"barrier", barrier},   {"watchdog", watchdog},
	             {"passed", passed},     {"entry", entry},      {"large", large_entry}, {"stream", stream},
	             {"syslog", system_log}, {"identity", identity}};

	for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; i++)
		if (strcmp(argv[1], parts[i].name) == 0)
			return !parts[i].works();
	return 2;
}
