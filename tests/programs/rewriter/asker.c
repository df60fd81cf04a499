/*
 * Calls getppid twice in each of the ways that its arguments name, and prints whether each call was let through. An
 * argument with a slash loads that plugin in place of the one before. Build it without tail calls.
 */
#include "cpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

typedef long asker(void);

static void *plugin;
static long result;
static uintptr_t forged;

FRAME long ask(void)
{
	return getppid();
}

FRAME long indirectly(void)
{
	return ask();
}

static void *on_thread(void *unused)
{
	result = ask();
	return unused;
}

FRAME long from_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, on_thread, NULL) || pthread_join(thread, NULL))
		abort();
	return result;
}

static void on_signal(int number __attribute__((unused)))
{
	result = ask(); // NOLINT(bugprone-signal-handler)
}

FRAME long from_handler(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
	raise(SIGUSR1);
	return result;
}

static int compare(const void *left, const void *right)
{
	result = ask();
	return *(const int *)left - *(const int *)right;
}

FRAME long from_sort(void)
{
	int numbers[] = {2, 1};

	qsort(numbers, 2, sizeof *numbers, compare);
	return result;
}

FRAME static long descend(int depth)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *variable = __builtin_alloca(depth % 3 + 1);

	aligned[0] = variable[0] = 0;
	return (depth ? descend(depth - 1) : ask()) + aligned[0];
}

FRAME long deeply(void)
{
	return descend(500);
}

FRAME long too_deeply(void)
{
	return descend(17000);
}

FRAME long with_forged_return(void)
{
	volatile uintptr_t *slot = FRAME_RECORD() + 1;
	uintptr_t real = *slot;

	*slot = forged;
	result = ask();
	*slot = real;
	return result;
}

FRAME static long with_forged_frame_pointer(void)
{
	volatile uintptr_t *slot = FRAME_RECORD();
	uintptr_t real = *slot;

	*slot = forged;
	result = ask();
	*slot = real;
	return result;
}

FRAME long with_forged_frame(void)
{
	return with_forged_frame_pointer() + !__builtin_frame_address(0);
}

FRAME long from_generated_code(void)
{
	static const uint8_t code[] = {CODE_OF_CALL_BACK};
	char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof code);
	__builtin___clear_cache(page, page + sizeof code);
	return ((long (*)(pid_t(*)(void)))page)(getppid);
}

FRAME long called_back(void)
{
	return ((long (*)(asker *))dlsym(plugin, "plugin_call_back"))(ask);
}

static asker *way_named(const char *name)
{
#define WAY(function)                                                                                                  \
	{                                                                                                              \
#function, function                                                                                    \
	}
	static const struct {
		const char *name;
		asker *function;
	} ways[] = {WAY(ask),
	            WAY(indirectly),
	            WAY(from_thread),
	            WAY(from_handler),
	            WAY(from_sort),
	            WAY(deeply),
	            WAY(too_deeply),
	            WAY(with_forged_return),
	            WAY(with_forged_frame),
	            WAY(from_generated_code),
	            WAY(called_back)};

	for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
		if (strcmp(ways[i].name, name) == 0)
			return ways[i].function;
	return (asker *)dlsym(plugin, name);
}

int main(int argc, char **argv)
{
	const char *forgery = getenv("FORGED");

	if (forgery)
		forged = strcmp(forgery, "code") == 0 ? (uintptr_t)ask + 1 : strtoull(forgery, NULL, 0);
	for (int i = 1; i < argc; i++) {
		if (strchr(argv[i], '/')) {
			if ((plugin && dlclose(plugin)) || !(plugin = dlopen(argv[i], RTLD_NOW)))
				abort();
			continue;
		}
		for (int round = 0; round < 2; round++)
			puts(way_named(argv[i])() < 0 ? "refused" : "passed");
	}
}
