/* Does one thing many times. What the sandbox adds to the process must not grow with the count. */
#include "compat/check.h"

#include <dlfcn.h>

#define THREADS (3000 / SLOWDOWN)

static pthread_barrier_t together;

static void *live(void *unused)
{
	struct stat status;

	CHECK(stat("/usr/bin/../lib", &status) == 0);
	pthread_barrier_wait(&together);
	pthread_barrier_wait(&together);
	return unused;
}

/* Gives the address space, in KiB, that each thread took beyond its own stack. */
static long run_threads_together(void)
{
	static pthread_t threads[THREADS];
	const size_t stack = 256 << 10;
	char *stacks = mmap(NULL, THREADS * stack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long before = own_status("VmSize:");
	pthread_attr_t attributes;

	CHECK(stacks != MAP_FAILED);
	pthread_attr_init(&attributes);
	pthread_barrier_init(&together, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++) {
		CHECK(pthread_attr_setstack(&attributes, stacks + i * stack, stack) == 0);
		CHECK(pthread_create(&threads[i], &attributes, live, NULL) == 0);
	}
	pthread_barrier_wait(&together);

	long each = (own_status("VmSize:") - before) / THREADS;

	pthread_barrier_wait(&together);
	for (int i = 0; i < THREADS; i++)
		join(threads[i]);
	CHECK(munmap(stacks, THREADS * stack) == 0);
	return each;
}

static void *nothing(void *unused)
{
	return unused;
}

/* Prints, in KiB, the address space of a live thread, and then the address space and the memory that all have left. */
CASE(threads)
{
	/* A thread cannot unmap its own stack, so the very last to end wait for another. */
	join(start_thread(nothing, NULL));

	long size = own_status("VmSize:"), resident = own_status("RssAnon:");

	run_threads_together();

	long each = run_threads_together();

	join(start_thread(nothing, NULL));
	printf("%ld %ld %ld\n", each, own_status("VmSize:") - size, own_status("RssAnon:") - resident);
}

static void load_and_unload(void)
{
	void *library = dlopen(arguments[2], RTLD_NOW);

	CHECK(library);

	long (*parent)(void) = (long (*)(void))dlsym(library, "parent_now");

	CHECK(parent && parent() == FAKED_PARENT && dlclose(library) == 0);
}

static void fork_and_wait(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	CHECK(wait_for(child) == 0);
}

static void vfork_and_fail_to_exec(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(execl("/missing", "missing", (char *)NULL) == -1 ? 0 : 1);
	CHECK(wait_for(child) == 0);
}

static void split_code(void)
{
	size_t page = (size_t)getpagesize();
	int file = open(arguments[2], O_RDONLY);
	char *code = mmap(NULL, 3 * page, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

	CHECK(code != MAP_FAILED && close(file) == 0);
	CHECK(mprotect(code, page, PROT_READ | PROT_WRITE) == 0);
	CHECK(munmap(code + page, page) == 0 && munmap(code, 3 * page) == 0);
}

static void print_growth(void (*step)(void))
{
	for (int i = 0; i < 20; i++)
		step();

	long before = own_status("VmSize:");

	for (int i = 0; i < 1000 / SLOWDOWN; i++)
		step();
	printf("%ld\n", own_status("VmSize:") - before);
}

CASE(libraries)
{
	print_growth(load_and_unload);
}

CASE(forks)
{
	print_growth(fork_and_wait);
}

CASE(vforks)
{
	print_growth(vfork_and_fail_to_exec);
}

CASE(splits)
{
	print_growth(split_code);
}

/* Code is mapped and unmapped page by page in a random order. Under guard exec only a page that the runtime knows for
 * code can be made executable again, which shows what its map holds. */
CASE(map_of_code)
{
	enum {
		PAGES = 512
	};
	static bool is_code[PAGES];
	size_t page = (size_t)getpagesize();
	int file = open(arguments[2], O_RDONLY);
	char *area = mmap(NULL, PAGES * page, PROT_READ, MAP_PRIVATE, file, 0);

	CHECK(area != MAP_FAILED);
	for (int step = 0; step < 6000 / SLOWDOWN; step++) {
		size_t count = 1 + rand() % 4, first = rand() % (PAGES - count + 1), probe = rand() % PAGES;
		bool code = rand() % 2;

		CHECK(mmap(area + first * page, count * page, PROT_READ | (code ? PROT_EXEC : 0),
		           MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED);
		memset(is_code + first, code, count);
		CHECK((mprotect(area + probe * page, page, PROT_READ | PROT_EXEC) == 0) == is_code[probe]);
	}
	puts("agreed");
}
