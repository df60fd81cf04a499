/* fork, vfork and posix_spawn. */
#include "check.h"
#include <spawn.h>

static volatile int handled;

static void count(int number, siginfo_t *info, void *context)
{
	handled++;
}

CASE(then_obey)
{
	check_policy();
}

static void vfork_and_exec(int times)
{
	for (volatile int i = 0; i < times; i++) {
		pid_t child = vfork();
		if (child == 0)
			exec_case("then_obey");
		CHECK(wait_for(child) == 0);
	}
}

CASE(vfork_a_thousand_times)
{
	vfork_and_exec(10);
	long resident = own_status("VmRSS:"), mapped = own_status("VmSize:");
	vfork_and_exec(1000 / SLOWDOWN);
	CHECK(own_status("VmRSS:") - resident < 1024 && own_status("VmSize:") - mapped < 4096);
}

CASE(vfork_shares_memory_but_not_signals)
{
	static volatile int written;
	handle(SIGUSR1, count, 0);
	pid_t child = vfork();
	if (child == 0) {
		check_policy();
		written = 1;
		signal(SIGUSR1, SIG_IGN);
		mask(SIG_BLOCK, SIGSYS);
		_exit(4);
	}
	CHECK(written && wait_for(child) == 4 && !is_blocked(SIGSYS));
	CHECK(raise(SIGUSR1) == 0 && handled == 1);
}

CASE(vfork_child_is_killed)
{
	pid_t child = vfork();
	if (child == 0)
		syscall(SYS_kill, syscall(SYS_getpid), SIGKILL);
	CHECK(wait_for(child) == -SIGKILL);
	check_policy();
}

CASE(vfork_within_vfork)
{
	pid_t child = vfork();
	if (child == 0) {
		vfork_and_exec(2);
		_exit(0);
	}
	CHECK(wait_for(child) == 0);
}

CASE(posix_spawn_of_a_missing_program)
{
	pid_t child;
	CHECK(posix_spawn(&child, "/no/such/program", NULL, NULL, arguments, environ) == ENOENT);
	CHECK(posix_spawnp(&child, "no-such-program", NULL, NULL, arguments, environ) == ENOENT);
	CHECK_FAILS(wait(NULL), ECHILD);
}

CASE(then_report)
{
	check_policy();
	printf("SIGSYS blocked: %d; leader: %d\n", is_blocked(SIGSYS), getpgrp() == getpid());
}

CASE(posix_spawn_with_actions)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	sigfillset(&all);
	handle(SIGSYS, count, 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 1, "report", O_WRONLY | O_CREAT, 0600);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
	pid_t child;
	char text[64], *words[] = {arguments[0], "then_report", NULL};
	CHECK(posix_spawn(&child, words[0], &actions, &attributes, words, environ) == 0 && wait_for(child) == 0);
	CHECK(strcmp(read_text("report", text, sizeof text), "SIGSYS blocked: 1; leader: 1\n") == 0);
}

CASE(system_and_popen)
{
	char line[16];
	CHECK(WEXITSTATUS(system("exit 3")) == 3);
	FILE *pipe = popen("echo one | tr a-z A-Z", "r");
	CHECK(fgets(line, sizeof line, pipe) && strcmp(line, "ONE\n") == 0 && pclose(pipe) == 0);
}

/* A lock of the runtime that another thread held at the fork must not stay held in the child. */
static void map_code_and_obey(void)
{
	int descriptor = open(arguments[0], O_RDONLY);
	void *code = mmap(NULL, 8192, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0);
	CHECK(code != MAP_FAILED && munmap(code, 8192) == 0 && close(descriptor) == 0);
	handle(SIGUSR1, count, 0);
	check_policy();
}

static void *keep_busy(void *unused)
{
	for (;;)
		map_code_and_obey();
}

static void *fork_often(void *unused)
{
	for (int i = 0; i < 100; i++)
		CHECK(status_of(map_code_and_obey) == 0);
	return unused;
}

CASE(fork_among_busy_threads)
{
	start_thread(keep_busy, NULL);
	join(start_thread(fork_often, NULL));
}

static void fork_here(int number, siginfo_t *info, void *context)
{
	handled = fork();
}

CASE(both_sides_of_a_fork_return_from_a_handler)
{
	handle(SIGUSR1, fork_here, 0);
	raise(SIGUSR1);
	check_policy();
	if (handled == 0)
		_exit(6);
	CHECK(wait_for(handled) == 6);
}
