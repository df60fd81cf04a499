/* Lowered resource limits bind the program, and do not break the runtime. */
#include "check.h"

static void lower(int resource, rlim_t value)
{
	CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

CASE(limits_are_native)
{
	for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
		struct rlimit limit;
		CHECK(getrlimit(resource, &limit) == 0);
		printf("%lu/%lu ", limit.rlim_cur, limit.rlim_max);
	}
}

CASE(then_obey)
{
	check_policy();
}

CASE(few_descriptors)
{
	lower(RLIMIT_NOFILE, 8);
	for (int expected = 3; expected < 8; expected++)
		CHECK(open("/usr/bin/../../dev/null", O_RDONLY | O_CLOEXEC) == expected);
	CHECK_FAILS(open("/dev/null", O_RDONLY), EMFILE);
}

static void fill_table(rlim_t hard_limit)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, hard_limit}) == 0);
	while (fcntl(0, F_DUPFD_CLOEXEC, 0) >= 0)
		;
}

CASE(paths_work_at_the_hard_limit)
{
	fill_table(16);
	CHECK_FAILS(mkdir("/usr/bin/../lib", 0700), EEXIST);
	CHECK(confined == (access(refused_file, R_OK) == -1));
	lower(RLIMIT_NOFILE, 0);
	CHECK(mkdir("made", 0700) == 0 && rename("made", "moved") == 0);
	CHECK_FAILS(open("/usr/bin/../../dev/null", O_RDONLY), EMFILE);
}

CASE(paths_work_with_a_full_table)
{
	struct stat status;
	fill_table(1024);
	CHECK(stat("/usr/bin/../lib", &status) == 0 && mkdir("made", 0700) == 0 && rename("made", "moved") == 0);
}

CASE(then_expect_the_same_limit)
{
	struct rlimit limit;
	CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == 16 && limit.rlim_max == 1024);
	check_policy();
}

CASE(exec_with_a_full_table)
{
	fill_table(1024);
	exec_case("then_expect_the_same_limit");
}

CASE(exec_with_few_descriptors)
{
	lower(RLIMIT_NOFILE, 8);
	exec_case("then_obey");
}

CASE(no_file_size)
{
	lower(RLIMIT_FSIZE, 0);
	check_policy();
	exec_case("then_obey");
}

static void write_too_much(void)
{
	lower(RLIMIT_FSIZE, 0);
	CHECK(write(open("large", O_WRONLY | O_CREAT, 0600), "x", 1) == 1);
}

CASE(file_size_still_binds)
{
	CHECK(status_of(write_too_much) == -SIGXFSZ);
}

CASE(small_stack)
{
	lower(RLIMIT_STACK, 128 << 10);
	exec_case("then_obey");
}

CASE(small_address_space)
{
	lower(RLIMIT_AS, 64 << 20);
	exec_case("then_obey");
}

/* xargs passes this much by default. */
CASE(long_arguments_in_a_small_address_space)
{
	static char argument[120 << 10];

	memset(argument, 'x', sizeof argument - 1);
	lower(RLIMIT_AS, (own_status("VmSize:") << 10) + (6 << 20));
	execl(arguments[0], arguments[0], "then_obey", argument, (char *)NULL);
	CHECK(!"the exec succeeds");
}

static void *nothing(void *unused)
{
	return unused;
}

CASE(thread_fails_cleanly_without_memory)
{
	static char stack[1 << 20];
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, sizeof stack);
	free(malloc(1));
	lower(RLIMIT_AS, own_status("VmSize:") << 10);
	int error = pthread_create(&thread, &attributes, nothing, NULL);
	CHECK(error == 0 || error == EAGAIN);
	check_policy();
}

CASE(no_pending_signals)
{
	lower(RLIMIT_SIGPENDING, 0);
	check_policy();
}

CASE(heap_grows)
{
	char *start = sbrk(0);
	for (int i = 0; i < 64; i++)
		CHECK(sbrk(16 << 20) == start + ((size_t)i << 24));
}
