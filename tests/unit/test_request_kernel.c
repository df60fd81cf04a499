/* What request_read() says of links, empty paths and null paths, against what the running kernel does. */
#include "base/raw.h"
#include "policy/core/request/kernel_flags.h"
#include "tests/unit/request_under_test.h"

#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

static char directory[] = "/tmp/detox-request-XXXXXX";
static uint64_t out[64]; /* zeros to read, and room to write */

static int make_files(void **state __attribute__((unused)))
{
	return !mkdtemp(directory) || chdir(directory) || symlink("missing", "dangling") || close(creat("file", 0600));
}

static int remove_files(void **state __attribute__((unused)))
{
	return unlink("dangling") || unlink("file") || rmdir(directory);
}

/* The only file that can be missing is the link's target, so ENOENT means that the link was followed. */
static void compare(enum call_id call, const uint64_t *words)
{
	const long *a = (const long *)words;
	for (size_t i = 0; i < COUNT(out); i++)
		out[i] = 0;
	int ours = request_read(&request, &plain_task, call, words, NEED_ALL);
	if (!ours && request.path_count && !request.paths[0].by_descriptor && request.paths[0].follow)
		ours = -ENOENT;
	long kernels = raw_call(a[0], a[1], a[2], a[3], a[4], a[5], call_number(call));
	unlink("new");
	/* An older kernel lacks the call or a flag, or takes no null path; it then reaches no file. */
	if (kernels == -ENOSYS || kernels == -EINVAL || kernels == -EPERM || (kernels == -EFAULT && !words[1]))
		return;
	if (ours != (kernels == -ENOENT || kernels == -EFAULT ? kernels : 0))
		fail_msg("%s(%ld, \"%s\", ...): %d, but the kernel gives %ld", call_spelling(call)->name, a[0],
		         request.paths[0].given, ours, kernels);
}

#define COMPARE(name, ...) compare(CALL_##name, WORDS(__VA_ARGS__))

static void compare_with_flags(int directory, const char *path, int flags)
{
	COMPARE(newfstatat, directory, path, out, flags);
	COMPARE(statx, directory, path, flags, 0, out);
	COMPARE(faccessat2, directory, path, F_OK, flags);
	COMPARE(fchmodat2, directory, path, 0600, flags);
	COMPARE(fchownat, directory, path, -1, -1, flags);
	COMPARE(utimensat, directory, path, NULL, flags);
	COMPARE(name_to_handle_at, directory, path, out, out + 8, flags);
	COMPARE(setxattrat, directory, path, flags, "user.x", out, 16);
	COMPARE(getxattrat, directory, path, flags, "user.x", out, 16);
	COMPARE(listxattrat, directory, path, flags, out, sizeof out);
	COMPARE(removexattrat, directory, path, flags, "user.x");
	COMPARE(file_getattr, directory, path, out, 24, flags);
	COMPARE(file_setattr, directory, path, out, 24, flags);
	COMPARE(open_tree, directory, path, flags);
	/* Before Linux 6.10 an empty path here gives ENOENT to those without privilege. */
	if (path && *path)
		COMPARE(linkat, directory, path, AT_FDCWD, "new", flags);
}

TEST(flags_decide_whether_a_link_is_followed)
{
	compare_with_flags(AT_FDCWD, "dangling", 0);
	compare_with_flags(AT_FDCWD, "dangling", AT_SYMLINK_NOFOLLOW);
	compare_with_flags(AT_FDCWD, "dangling", AT_SYMLINK_FOLLOW);
}

TEST(empty_and_null_paths)
{
	int fd = open("file", O_RDONLY);
	compare_with_flags(fd, "", 0);
	compare_with_flags(fd, "", AT_EMPTY_PATH);
	compare_with_flags(fd, NULL, 0);
	compare_with_flags(fd, NULL, AT_EMPTY_PATH);
	COMPARE(readlinkat, open("dangling", O_PATH | O_NOFOLLOW), "", out, sizeof out);
	if (openat(fd, "", O_EMPTYPATH) >= 0)
		COMPARE(openat, fd, "", O_EMPTYPATH);
}

TEST(calls_without_such_flags)
{
	COMPARE(openat, AT_FDCWD, "dangling", O_RDONLY);
	COMPARE(openat, AT_FDCWD, "dangling", O_PATH | O_NOFOLLOW);
	COMPARE(openat, AT_FDCWD, "dangling", O_CREAT | O_EXCL);
	COMPARE(openat, AT_FDCWD, "dangling", O_CREAT | O_EXCL | O_PATH);
	COMPARE(faccessat, AT_FDCWD, "dangling");
	COMPARE(fchmodat, AT_FDCWD, "dangling", 0600, AT_SYMLINK_NOFOLLOW);
	COMPARE(readlinkat, AT_FDCWD, "dangling", out, sizeof out);
	COMPARE(mkdirat, AT_FDCWD, "dangling");
	COMPARE(mknodat, AT_FDCWD, "dangling");
	COMPARE(statfs, "dangling", out);
	COMPARE(truncate, "dangling");
	COMPARE(chdir, "dangling");
	COMPARE(getxattr, "dangling", "user.x");
	COMPARE(lgetxattr, "dangling", "user.x");
	COMPARE(lremovexattr, "dangling", "user.x");
	COMPARE(inotify_add_watch, inotify_init(), "dangling", IN_OPEN);
	COMPARE(inotify_add_watch, inotify_init(), "dangling", IN_OPEN | IN_DONT_FOLLOW);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(flags_decide_whether_a_link_is_followed),
	        cmocka_unit_test(empty_and_null_paths),
	        cmocka_unit_test(calls_without_such_flags),
	};
	return cmocka_run_group_tests(tests, make_files, remove_files);
}
