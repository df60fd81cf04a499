#include "tests/unit/request_under_test.h"

#include <arpa/inet.h>
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(every_spelling_of_open_gives_the_same_fields)
{
	int flags = O_WRONLY | O_CREAT | O_TRUNC;
	READ(creat, "x", 0100644);
	struct act expected = request.acts[0];
	assert_int_equal(FIELD(open_flags), flags);
	assert_int_equal(FIELD(open_mode), 0644);
	assert_int_equal(FIELD(open_dirfd), AT_FDCWD);

	READ(openat, (uint32_t)AT_FDCWD, "x", 1UL << 40 | flags, 0644);
	assert_memory_equal(request.acts[0].fields, expected.fields, sizeof expected.fields);
	struct open_how how = {.flags = flags, .mode = 0644, .resolve = RESOLVE_BENEATH};
	READ(openat2, AT_FDCWD, "x", &how, sizeof how);
	assert_memory_equal(request.acts[0].fields, expected.fields, FIELD_open_how * sizeof(uint64_t));
	assert_int_equal(request.paths[0].resolve, RESOLVE_BENEATH);
}

TEST(an_opens_flags_give_its_access)
{
	static const struct {
		int flags, access;
		bool follow;
	} cases[] = {
	        {O_RDONLY, ACCESS_READ, true},
	        {O_WRONLY | O_NOFOLLOW, ACCESS_WRITE, false},
	        {O_RDONLY | O_TRUNC, ACCESS_READ | ACCESS_WRITE, true},
	        {O_ACCMODE, ACCESS_READ | ACCESS_WRITE, true},
	        {O_WRONLY | O_CREAT | O_EXCL, ACCESS_WRITE, false},
	        {O_RDONLY | O_EXCL | O_DIRECTORY, ACCESS_READ, true},
	        {O_WRONLY | O_TMPFILE, ACCESS_WRITE, true},
	        {O_PATH | O_RDWR | O_CREAT | O_EXCL, ACCESS_LOOKUP, true},
	};
	for (size_t i = 0; i < COUNT(cases); i++) {
		READ(openat, 5, "x", cases[i].flags, 0600);
		assert_int_equal(request.paths[0].access, cases[i].access);
		assert_int_equal(request.paths[0].follow, cases[i].follow);
		assert_int_equal(request.paths[0].directory, 5);
	}
	assert_int_equal(FIELD(open_mode), 0);
}

TEST(bad_pointers_and_sizes_get_the_kernels_errno)
{
	static char too_long[PATH_MAX + 1];
	memset(too_long, 'a', PATH_MAX);
	assert_int_equal(TRY_READ(NEED_ALL, open, BAD_POINTER), -EFAULT);
	assert_int_equal(TRY_READ(NEED_ALL, open, ""), -ENOENT);
	assert_int_equal(TRY_READ(NEED_ALL, open, too_long), -ENAMETOOLONG);
	assert_int_equal(TRY_READ(NEED_ALL, open, too_long + 1), 0);
	assert_int_equal(TRY_READ(NEED_ALL, getxattr, "x", too_long), -ERANGE);
	assert_int_equal(TRY_READ(NEED_ALL, utimensat, AT_FDCWD, NULL), -EFAULT);
	assert_int_equal(TRY_READ(NEED_ALL, connect, 3, too_long, 129), -EINVAL);

	uint64_t how[32] = {[31] = 1};
	assert_int_equal(TRY_READ(NEED_ALL, openat2, 3, "x", how, 16), -EINVAL);
	assert_int_equal(TRY_READ(NEED_ALL, openat2, 3, "x", how, sizeof how), -E2BIG);
	assert_int_equal(TRY_READ(NEED_ALL, openat2, 3, "x", how, sizeof how - 8), 0);
}

TEST(nothing_is_read_that_is_not_needed)
{
	assert_int_equal(TRY_READ(0, openat2, 3, BAD_POINTER, BAD_POINTER, 24), 0);
	assert_int_equal(TRY_READ(0, connect, 3, BAD_POINTER, 16), 0);
	assert_int_equal(TRY_READ(0, newfstatat, 3, BAD_POINTER), 0);
	assert_int_equal(TRY_READ(NEED_PATHS, symlink, BAD_POINTER, "x"), 0);
}

TEST(fcntl_reads_an_int_or_a_pointer)
{
	READ(fcntl, 3, F_SETOWN, 1UL << 40 | UINT32_MAX);
	assert_int_equal(FIELD(fcntl_arg), -1);
	READ(fcntl, 3, F_SETLK, 1UL << 40);
	assert_int_equal(FIELD(fcntl_arg), 1UL << 40);
}

TEST(clone_has_one_form)
{
	READ(vfork, 1, 2, 3);
	assert_int_equal(FIELD(clone_flags), CLONE_VM | CLONE_VFORK | SIGCHLD);
	assert_int_equal(FIELD(clone_stack), 0);
	READ(clone, 1UL << 33 | SIGCHLD, 0, 7, 7, 7);
	assert_int_equal(FIELD(clone_flags), SIGCHLD);
	assert_int_equal(FIELD(clone_parent_tid) | FIELD(clone_tls) | FIELD(clone_child_tid), 0);

	struct clone_args clone = {.flags = CLONE_SETTLS | CLONE_CLEAR_SIGHAND,
	                           .exit_signal = SIGCHLD,
	                           .stack = 0x1000,
	                           .stack_size = 0x800,
	                           .tls = 9,
	                           .child_tid = 7};
	READ(clone3, &clone, CLONE_ARGS_SIZE_VER0);
	assert_int_equal(FIELD(clone_flags), CLONE_SETTLS | CLONE_CLEAR_SIGHAND | SIGCHLD);
	assert_int_equal(FIELD(clone_stack), 0x1800);
	assert_int_equal(FIELD(clone_tls), 9);
	assert_int_equal(FIELD(clone_child_tid), 0);
}

TEST(arguments_choose_the_operation)
{
	READ(unlinkat, 3, "x", AT_REMOVEDIR);
	assert_int_equal(request.acts[0].operation, OP_rmdir);
	READ(statx, 3, "x", AT_EMPTY_PATH);
	assert_int_equal(request.acts[0].operation, OP_stat);
	READ(statx, 3, NULL, AT_EMPTY_PATH);
	assert_int_equal(request.acts[0].operation, OP_fstat);
	assert_int_equal(request.path_count, 0);
	READ(fchownat, 3, "", 0, 0, AT_EMPTY_PATH);
	assert_int_equal(request.acts[0].operation, OP_fchown);
	assert_true(request.paths[0].by_descriptor);
	READ(pwritev2, 1, NULL, 0, -1);
	assert_int_equal(request.acts[0].operation, OP_writev);
	READ(waitid, P_PGID, 12, NULL, WEXITED | WNOHANG);
	assert_int_equal(FIELD(wait4_pid), -12);
	assert_int_equal(FIELD(wait4_options), WNOHANG);

	READ(prlimit64, 0, RLIMIT_CORE, 8, NULL);
	assert_int_equal(request.act_count, 1);
	assert_int_equal(request.acts[0].operation, OP_setrlimit);
	READ(prlimit64, 0, RLIMIT_CORE, 8, 8);
	assert_int_equal(request.act_count, 2);
	assert_int_equal(request.acts[1].operation, OP_getrlimit);
	assert_int_equal(request.acts[1].fields[FIELD_getrlimit_resource], RLIMIT_CORE);
}

TEST(calls_with_several_paths)
{
	READ(linkat, 3, "old", 4, "new", AT_SYMLINK_FOLLOW);
	assert_string_equal(request.paths[0].given, "old");
	assert_true(request.paths[0].follow);
	assert_int_equal(request.paths[1].directory, 4);
	assert_false(request.paths[1].follow);
	READ(symlinkat, "target", 4, "name");
	assert_int_equal(request.path_count, 1);
	assert_string_equal(request.strings[0].bytes, "target");
	READ(mount, "source", "target", "tmpfs");
	assert_int_equal(request.path_count, 1);
	READ(mount, "source", "target", NULL, MS_BIND);
	assert_string_equal(request.paths[1].given, "source");
}

TEST(the_kernel_is_given_the_copies)
{
	char path[] = "\0etc";
	uint64_t arguments[CALL_ARGUMENTS] = {3, WORD(path), 0, AT_EMPTY_PATH};
	assert_int_equal(request_read(&request, &plain_task, CALL_newfstatat, arguments, 0), 0);
	assert_int_equal(request.acts[0].operation, OP_fstat);
	request_use_copies(&request, arguments);
	path[0] = '/';
	assert_string_equal((char *)arguments[1], "");

	uint64_t how[8] = {O_RDWR};
	READ(openat2, 3, path, how, sizeof how);
	request_use_copies(&request, arguments);
	assert_ptr_equal(arguments[1], request.paths[0].given);
	assert_ptr_equal(arguments[2], &request.how);
	assert_int_equal(arguments[3], sizeof request.how);
}

TEST(a_send_with_a_destination_is_also_a_connect)
{
	struct sockaddr_un local = {AF_UNIX, "/run/x"};
	struct msghdr message = {.msg_name = &local, .msg_namelen = sizeof local};
	assert_int_equal(TRY_READ(0, sendmsg, 3, &message), 0);
	assert_int_equal(request.acts[1].operation, OP_connect);
	READ(sendto, 3, "", 0, 0, &local, offsetof(struct sockaddr_un, sun_path) + 4);
	assert_int_equal(request.act_count, 2);
	assert_string_equal(request.paths[0].given, "/run");
	assert_int_equal(request.paths[0].access, 0);
	READ(sendto, 3, "", 0, 0, NULL, sizeof local);
	assert_int_equal(request.act_count, 1);
	READ(sendmmsg, 3, &message, 0);
	assert_int_equal(request.act_count, 1);
}

TEST(the_socket_is_asked_what_the_arguments_do_not_say)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = {.sin_family = AF_UNSPEC, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	READ(sendto, fd, "", 0, 0, &address, sizeof address);
	assert_int_equal(request.address.bytes.ss_family, AF_INET);
	READ(connect, fd, &address, sizeof address);
	assert_int_equal(request.address.bytes.ss_family, AF_UNSPEC);

	READ(listen, fd);
	assert_int_equal(request.act_count, 2);
	assert_int_equal(request.acts[1].operation, OP_bind);
	assert_int_equal(request.address.length, sizeof address);
	address.sin_family = AF_INET;
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
	READ(listen, fd);
	assert_int_equal(request.act_count, 1);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(every_spelling_of_open_gives_the_same_fields),
	        cmocka_unit_test(an_opens_flags_give_its_access),
	        cmocka_unit_test(bad_pointers_and_sizes_get_the_kernels_errno),
	        cmocka_unit_test(nothing_is_read_that_is_not_needed),
	        cmocka_unit_test(fcntl_reads_an_int_or_a_pointer),
	        cmocka_unit_test(clone_has_one_form),
	        cmocka_unit_test(arguments_choose_the_operation),
	        cmocka_unit_test(calls_with_several_paths),
	        cmocka_unit_test(the_kernel_is_given_the_copies),
	        cmocka_unit_test(a_send_with_a_destination_is_also_a_connect),
	        cmocka_unit_test(the_socket_is_asked_what_the_arguments_do_not_say),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
