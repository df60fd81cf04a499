/* The runtime's descriptors neither take the program's numbers nor suffer from what it does to them. */
#include "check.h"

static int limit(void)
{
	struct rlimit files;
	CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
	return files.rlim_cur < 70000 ? (int)files.rlim_cur : 70000;
}

CASE(then_obey)
{
	check_policy();
	CHECK(open("/dev/null", O_RDONLY) == 3);
}

CASE(numbers_are_native)
{
	for (int expected = 3; expected < 200; expected++)
		CHECK(open(expected % 2 ? "/dev/null" : "/usr/bin/../../dev/null", O_RDONLY) == expected);
	CHECK(close(0) == 0 && open("created", O_WRONLY | O_CREAT, 0600) == 0);
}

CASE(none_but_its_own_can_be_closed)
{
	for (int descriptor = 3, end = limit(); descriptor < end; descriptor++)
		CHECK_FAILS(close(descriptor), EBADF);
	exec_case("then_obey");
}

CASE(close_range_spares_the_sandbox)
{
	CHECK(dup2(0, limit() - 1) >= 0 && dup(0) == 3 && close_range(3, ~0U, 0) == 0);
	CHECK_FAILS(fcntl(3, F_GETFD), EBADF);
	CHECK_FAILS(fcntl(limit() - 1, F_GETFD), EBADF);
	CHECK_FAILS(close_range(9, 3, 0), EINVAL);
	exec_case("then_obey");
}

CASE(close_on_exec_spares_the_sandbox)
{
	CHECK(dup(0) == 3 && close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) == 0 && fcntl(3, F_GETFD) == FD_CLOEXEC);
	for (int descriptor = 3, end = limit(); descriptor < end; descriptor++)
		fcntl(descriptor, F_SETFD, FD_CLOEXEC);
	exec_case("then_obey");
}

/* Puts its own file on every number in turn, and makes a refused call while it holds the top ones. */
CASE(dup2_onto_every_number)
{
	CHECK(close_range(3, ~0U, 0) == 0 && open("own", O_WRONLY | O_CREAT | O_TRUNC, 0600) == 3);
	int end = limit(), pinned = getenv("SUPERVISED") ? 1 : 0;
	for (int descriptor = 4; descriptor < end; descriptor++) {
		/* The full floor's filter names the channel's number, so that one descriptor cannot move. */
		if (dup2(3, descriptor) != descriptor) {
			CHECK(errno == EBADF && pinned--);
			continue;
		}
		if (descriptor >= 100 && (descriptor < 1000 || descriptor > 1100) && descriptor < end - 32)
			CHECK(close(descriptor) == 0);
	}
	check_policy();
	struct stat status;
	CHECK(fstat(end - 1, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0);
	CHECK(close_range(3, ~0U, 0) == 0);
	exec_case("then_obey");
}

CASE(then_expect_closed_standard_streams)
{
	for (int expected = 0; expected < 4; expected++)
		CHECK(open("/dev/null", O_RDWR) == expected);
}

CASE(standard_streams_stay_closed_across_exec)
{
	CHECK(close_range(0, 2, 0) == 0);
	exec_case("then_expect_closed_standard_streams");
}

CASE(no_copy_of_stderr_holds_a_pipe_open)
{
	int output[2], release[2];
	char byte;
	CHECK(pipe2(output, O_CLOEXEC) == 0 && pipe2(release, O_CLOEXEC) == 0);
	pid_t child = fork();
	if (child == 0) {
		dup2(output[1], 2);
		dup2(release[0], 0);
		execl("/bin/sh", "sh", "-c", "exec 2>&-; read line", NULL);
	}
	CHECK(close(output[1]) == 0 && read(output[0], &byte, 1) == 0);
	CHECK(write(release[1], "\n", 1) == 1 && wait_for(child) == 0);
}

static void expect_locked(void)
{
	CHECK(lockf(3, F_TEST, 0) == -1);
}

/* Closing any descriptor of a file drops the process's POSIX locks on it. */
CASE(checked_calls_keep_locks)
{
	struct stat status;
	CHECK(open("locked", O_RDWR | O_CREAT, 0600) == 3 && lockf(3, F_LOCK, 0) == 0);
	CHECK(stat("locked", &status) == 0 && chmod("locked", 0700) == 0 && truncate("locked", 4096) == 0);
	CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, 3, 0) != MAP_FAILED);
	CHECK(status_of(expect_locked) == 0);
}
