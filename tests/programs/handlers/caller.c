/* Makes calls for handlers to take, in the way that its first argument names. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 5000

static int ends[2];

static void tell(void)
{
	dprintf(STDOUT_FILENO, "%d\n", getppid());
}

static void family(const char *self)
{
	tell();
	if (!fork()) {
		tell();
		_exit(0);
	}
	wait(NULL);
	tell();
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		execl(self, self, "once", NULL);
		_exit(1);
	}
	wait(NULL);
	tell();
}

static void *spin(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		getppid();
	return unused;
}

/* A fork must not copy the handlers' lock while another thread holds it. */
static void threads(void)
{
	pthread_t all[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&all[i], NULL, spin, NULL);
	for (int i = 0; i < 5; i++) {
		if (!fork())
			_exit(getppid() < 0);
		wait(NULL);
	}
	for (int i = 0; i < 4; i++)
		pthread_join(all[i], NULL);
	tell();
}

static void feed(int signal)
{
	static int ticks;

	(void)signal;
	if (++ticks == 20)
		(void)!write(ends[1], "x", 1);
}

static void wait_for_byte(int flags)
{
	char byte;

	(void)!pipe(ends);
	dup2(ends[0], 77);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = feed, .sa_flags = flags}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);

	const char *outcome = read(77, &byte, 1) == 1 ? "read" : strerrorname_np(errno);

	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	puts(outcome);
}

static void show_file(char *path)
{
	char text[64] = "";
	int fd = open(path, O_RDONLY);

	puts(fd < 0 || read(fd, text, sizeof text - 1) < 0 ? strerrorname_np(errno) : text);
}

static void send_messages(const char *port)
{
	struct sockaddr_in to = {AF_INET, htons(strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
	struct mmsghdr messages[3] = {[0 ... 2] = {.msg_hdr = {.msg_name = &to, .msg_namelen = sizeof to}}};
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	for (int done = 0, sent = 1; done < 3 && sent > 0; done += sent) {
		sent = sendmmsg(fd, messages + done, 3 - done, 0);
		printf("%d%c", sent, done + sent < 3 ? ' ' : '\n');
	}
}

/* In a child that clone3 has given default actions. */
static void tell_in_cleared_child(void)
{
	const uint64_t clear_signal_handlers = 1UL << 32, arguments[8] = {clear_signal_handlers, [4] = SIGCHLD};

	if (syscall(SYS_clone3, arguments, sizeof arguments) == 0)
		tell();
	else
		wait(NULL);
}

static void illegal(void)
{
	struct sigaction action;

	sigaction(SIGILL, NULL, &action);
	dprintf(STDOUT_FILENO, "%d\n", action.sa_handler == SIG_DFL);
	(void)!raise(SIGILL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "once";

	if (strcmp(mode, "family") == 0)
		family(argv[0]);
	else if (strcmp(mode, "threads") == 0)
		threads();
	else if (strcmp(mode, "interrupt") == 0 || strcmp(mode, "restart") == 0)
		wait_for_byte(*mode == 'r' ? SA_RESTART : 0);
	else if (strcmp(mode, "open") == 0)
		show_file(argv[2]);
	else if (strcmp(mode, "messages") == 0)
		send_messages(argv[2]);
	else if (strcmp(mode, "cleared") == 0)
		tell_in_cleared_child();
	else if (strcmp(mode, "illegal") == 0)
		illegal();
	else
		tell();
	return 0;
}
