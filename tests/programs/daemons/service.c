/*
 * A daemon that speaks systemd's protocols. It answers one request on each connection to the socket that it was
 * passed, or else to $RUNTIME_DIRECTORY/socket. With the argument "fork" it detaches and writes $PIDFILE.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	FIRST_PASSED_SOCKET = 3,
	WATCHDOG_PERIOD_MS = 100
};

static volatile sig_atomic_t reloads;

static void on_hangup(int number)
{
	(void)number;
	reloads++;
}

static int names_this_process(const char *variable)
{
	return getenv(variable) && strtol(getenv(variable), NULL, 10) == getpid();
}

static void notify(const char *state)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (!getenv("NOTIFY_SOCKET"))
		return;
	snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("NOTIFY_SOCKET"));

	int sender = socket(AF_UNIX, SOCK_DGRAM, 0);

	if (sendto(sender, state, strlen(state), 0, (struct sockaddr *)&address, sizeof address) < 0)
		err(1, "notify");
	close(sender);
}

static int listener(void)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (names_this_process("LISTEN_PID"))
		return FIRST_PASSED_SOCKET;
	snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", getenv("RUNTIME_DIRECTORY"));

	int server = socket(AF_UNIX, SOCK_STREAM, 0);

	if (bind(server, (struct sockaddr *)&address, sizeof address) < 0 || listen(server, 4) < 0)
		err(1, "%s", address.sun_path);
	return server;
}

static void detach(void)
{
	pid_t child = fork();

	if (child == 0) {
		setsid();
		return;
	}
	if (child < 0 || dprintf(creat(getenv("PIDFILE"), 0644), "%d\n", child) < 0)
		err(1, "detach");
	exit(0);
}

static int bind_port(const char *port)
{
	struct sockaddr_in address = {AF_INET, htons(strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};

	return bind(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address);
}

static void report(int client, int result)
{
	dprintf(client, "%s", result < 0 ? strerrorname_np(errno) : "ok");
}

static void answer(int client)
{
	char request[512] = "";

	if (read(client, request, sizeof request - 1) < 0)
		err(1, "read");
	if (strcmp(request, "pid") == 0)
		dprintf(client, "%d", getpid());
	else if (strcmp(request, "reloads") == 0)
		dprintf(client, "%d", reloads);
	else if (strncmp(request, "read ", 5) == 0)
		report(client, open(request + 5, O_RDONLY));
	else if (strncmp(request, "create ", 7) == 0)
		report(client, creat(request + 7, 0644));
	else if (strncmp(request, "bind ", 5) == 0)
		report(client, bind_port(request + 5));
	else if (strcmp(request, "hang") == 0)
		close(client), pause();
}

int main(int argc, char **argv)
{
	struct pollfd server = {listener(), POLLIN, 0};

	signal(SIGHUP, on_hangup);
	if (argc > 1 && strcmp(argv[1], "fork") == 0)
		detach();
	notify("READY=1");
	for (;;) {
		if (names_this_process("WATCHDOG_PID"))
			notify("WATCHDOG=1");
		if (poll(&server, 1, WATCHDOG_PERIOD_MS) > 0) {
			int client = accept(server.fd, NULL, NULL);

			answer(client);
			close(client);
		}
	}
}
