/* Sites that reach no island, and so go by relays. */
#include "compat/check.h"
#include "cpu.h"

extern const struct {
	long (*enter)(const void *target, long number);
	long (*call)(long first, long second, long third, long number);
	const char *before_load, *at_site, *after_site;
	char *last_page;
} far;

static void make_calls(void)
{
	check_parent(far.enter(far.before_load, SYS_getpid));
	check_parent(far.enter(far.at_site, SYS_getppid));
	CHECK(far.enter(far.at_site, SYS_getpid) == getpid());
	CHECK(far.enter(far.after_site, SYS_getppid) == 1);
	CHECK(far.call(0, 0, 0, SYS_getpid) == getpid());

	long opened = far.call(AT_FDCWD, (long)refused_file, O_RDONLY, SYS_openat);

	CHECK(confined ? opened == -EACCES : close((int)opened) == 0);
}

CASE(by_every_way_in)
{
	for (int i = 0; i < 100; i++)
		make_calls();
}

/* Unless the relays lie there, no case about that page shows anything. */
CASE(then_print_whether_the_last_page_is_used)
{
	char unused[64] = {0};

	puts(memcmp(far.last_page, unused, sizeof unused) != 0 ? "used" : "unused");
}

CASE(after_calls_that_change_nothing)
{
	size_t size = (size_t)getpagesize();

	CHECK(madvise(far.last_page, size, MADV_WILLNEED) == 0 && madvise(far.last_page, size, MADV_DONTNEED) == 0);
	CHECK(mprotect(far.last_page, size, PROT_READ | PROT_EXEC) == 0);
	by_every_way_in();
}

static volatile int spinning;

static void *spin(void *unused)
{
	for (;; spinning = 1)
		far.call(0, 0, 0, SYS_getppid);
	return unused;
}

static void drop_under_threads(void)
{
	for (int i = 0; i < 12; i++)
		start_thread(spin, NULL);
	while (!spinning)
		usleep(500);
	usleep(100000);
	CHECK(madvise(far.last_page, getpagesize(), MADV_DONTNEED) == 0);
	usleep(150000);
}

/* Some thread is likely to stand in a relay. */
CASE(the_last_page_is_dropped_under_running_threads)
{
	for (int i = 0; i < 5; i++)
		CHECK(status_of(drop_under_threads) == 0);
}

static volatile int ticks;

static void tick(int number, siginfo_t *info, void *context)
{
	uintptr_t pc = CONTEXT_PC((ucontext_t *)context);

	CHECK(pc - (uintptr_t)far.last_page >= 4096);
	ticks++;
}

CASE(signals_never_show_a_relay)
{
	long pid = getpid();

	handle(SIGALRM, tick, 0);
	tick_every(200);
	while (ticks < 500)
		CHECK(far.call(0, 0, 0, SYS_getpid) == pid);
	tick_every(0);
}

static int ends[2];
static volatile pid_t reader;

static void *read_byte(void *unused)
{
	char byte;

	reader = gettid();
	CHECK(far.call(ends[0], (long)&byte, 1, SYS_read) == 1 && byte == 'x');
	return unused;
}

static pthread_t start_reader(void)
{
	CHECK(pipe(ends) == 0);

	pthread_t thread = start_thread(read_byte, NULL);

	while (!reader)
		sched_yield();
	wait_until_asleep(reader);
	return thread;
}

static void finish_reader(pthread_t thread)
{
	CHECK(write(ends[1], "x", 1) == 1);
	join(thread);
	make_calls();
}

CASE(a_call_restarts)
{
	pthread_t thread = start_reader();

	handle(SIGALRM, tick, SA_RESTART);
	CHECK(pthread_kill(thread, SIGALRM) == 0);
	while (!ticks)
		sched_yield();
	finish_reader(thread);
}

/* A thread is in a call that came by a relay. */
static void lose_last_page(long number, long argument)
{
	pthread_t thread = start_reader();

	CHECK(far.call((long)far.last_page, getpagesize(), argument, number) == 0);
	finish_reader(thread);
}

CASE(the_last_page_is_dropped)
{
	lose_last_page(SYS_madvise, MADV_DONTNEED);
}

CASE(the_last_page_is_protected)
{
	lose_last_page(SYS_mprotect, PROT_NONE);
}

CASE(the_last_page_is_unmapped)
{
	lose_last_page(SYS_munmap, 0);
}

CASE(then_wait)
{
	puts("waiting");
	far.call(STDIN_FILENO, (long)&(char){0}, 1, SYS_read);
}
