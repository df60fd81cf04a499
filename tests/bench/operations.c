/* What the benchmark times. Each operation checks its result, so that a failing call is never taken for a fast one. */
#include "tests/bench/bench.h"
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char **operands;
static int zero_device;
static pid_t real_parent;

#define OPERATION(name, succeeds)                                                                                      \
	static void repeat_##name(long times)                                                                          \
	{                                                                                                              \
		while (times--)                                                                                        \
			if (!(succeeds))                                                                               \
				err(1, #name);                                                                         \
	}

static bool spawn_and_wait(void)
{
	pid_t child;
	int status;
	posix_spawn_file_actions_t quiet;
	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_adddup2(&quiet, zero_device, STDOUT_FILENO);
	int error = posix_spawnp(&child, operands[0], &quiet, NULL, operands, environ);
	posix_spawn_file_actions_destroy(&quiet);
	return !error && waitpid(child, &status, 0) == child && status == 0;
}

/* Each file named is loaded, and then all are unloaded. */
static bool load_all(char **files)
{
	if (!*files)
		return true;

	void *library = dlopen(*files, RTLD_NOW);
	return library && load_all(files + 1) && dlclose(library) == 0;
}

/* The file's first page is mapped as code so many times, and then each mapping is unmapped, the oldest first. */
static bool map_code(const char *name, long count)
{
	void **pages = calloc(count, sizeof *pages);
	int file = open(name, O_RDONLY);
	bool done = pages;
	for (long i = 0; done && i < count; i++)
		done = (pages[i] = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0)) != MAP_FAILED;
	for (long i = 0; done && i < count; i++)
		done = munmap(pages[i], 1) == 0;
	free(pages);
	return close(file) == 0 && done;
}

static void *start_rest(void *left)
{
	pthread_attr_t small;
	pthread_t next;
	void *result = NULL;
	if (!left)
		return operands;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	if (pthread_create(&next, &small, start_rest, (char *)left - 1) == 0)
		pthread_join(next, &result);
	return result;
}

/* A faked getppid may give anything, so `applies` checks these two. */
OPERATION(getppid, (getppid(), true))
OPERATION(syscall, (syscall(SYS_getppid), true))
OPERATION(getpgid, getpgid(0) > 0)
OPERATION(read, read(zero_device, &(char){0}, 1) == 1)
OPERATION(write, write(zero_device, "x", 1) == 1)
OPERATION(open, close(open(operands[0], O_RDONLY)) == 0)
OPERATION(stat, stat(operands[0], &(struct stat){0}) == 0)
OPERATION(clock, clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0}) == 0)
OPERATION(spawn, spawn_and_wait())
OPERATION(load, load_all(operands))
OPERATION(map, map_code(operands[0], strtol(operands[1], NULL, 10)))
OPERATION(threads, start_rest((void *)strtol(operands[0], NULL, 10)))

static bool parent_is_real(void)
{
	return getppid() == real_parent;
}

static bool parent_is_faked(void)
{
	return getppid() != real_parent;
}

static const struct operation operations[] = {
        {"faked-getppid", repeat_getppid, parent_is_faked},
        {"faked-syscall", repeat_syscall, parent_is_faked},
        {"getppid", repeat_getppid, parent_is_real},
        {"getpgid", repeat_getpgid, NULL},
        {"read", repeat_read, NULL},
        {"write", repeat_write, NULL},
        {"open", repeat_open, NULL},
        {"stat", repeat_stat, NULL},
        {"clock", repeat_clock, NULL},
        {"spawn", repeat_spawn, NULL},
        {"load", repeat_load, NULL},
        {"map", repeat_map, NULL},
        {"threads", repeat_threads, NULL},
};

static pid_t read_real_parent(void)
{
	char text[512] = "";
	int file = open("/proc/self/stat", O_RDONLY);
	if (read(file, text, sizeof text - 1) <= 0 || close(file) != 0)
		err(1, "/proc/self/stat");
	return (pid_t)strtol(strrchr(text, ')') + sizeof ") R", NULL, 10);
}

const struct operation *prepare_operation(const char *name, char **arguments)
{
	operands = arguments;
	real_parent = read_real_parent();
	zero_device = open("/dev/zero", O_RDWR | O_CLOEXEC);
	for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
		if (strcmp(name, operations[i].name) == 0)
			return &operations[i];
	return NULL;
}
