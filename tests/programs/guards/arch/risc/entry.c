/* Enters the dispatcher by itself, once for each address at the start of an island, and prints the ones it admits. */
#include "cpu.h"
#include "guards/maps.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_admitted(const char *entry, uintptr_t tail)
{
	int status;

	if (fork() == 0)
		enter_dispatcher(entry, tail, SYS_exit_group, 42);
	if (wait(&status) < 0 || (WIFEXITED(status) ? WEXITSTATUS(status) != 42 : WTERMSIG(status) != SIGSYS))
		exit(1);
	return WIFEXITED(status);
}

int main(int argc, char **argv)
{
	const char *entry = find_mapping("gate").start + strtol(argv[argc - 1], NULL, 0);
	uintptr_t island = (uintptr_t)find_mapping("island").start;

	for (int offset = 0; offset < 128; offset += 2) {
		if (!is_admitted(entry, island + offset))
			continue;
		dprintf(STDOUT_FILENO, "%d\n", offset);
		if (is_admitted(entry, island + offset + (1UL << 48)))
			return 1;
	}
	return is_admitted(entry, 0) || is_admitted(entry, (uintptr_t)main);
}
