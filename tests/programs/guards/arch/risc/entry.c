/* Enters the dispatcher by itself, once for each address at the start of each island. Prints how many it admits. */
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

static int count_tails(const char *entry, uintptr_t island)
{
	int count = 0;

	for (uintptr_t tail = island; tail < island + 128; tail += 2) {
		if (!is_admitted(entry, tail))
			continue;
		count++;
		if (is_admitted(entry, tail + (1UL << 48)))
			exit(1);
	}
	return count;
}

int main(int argc, char **argv)
{
	static struct mapping mappings[256];
	const char *entry = find_mapping("gate").start + strtol(argv[argc - 1], NULL, 0);
	size_t count = read_mappings(mappings, 256);

	for (const struct mapping *one = mappings; one < mappings + count; one++)
		if (one->is_anonymous && strcmp(one->protection, "--xp") == 0)
			dprintf(STDOUT_FILENO, "%d\n", count_tails(entry, (uintptr_t)one->start));
	return is_admitted(entry, 0) || is_admitted(entry, (uintptr_t)main);
}
