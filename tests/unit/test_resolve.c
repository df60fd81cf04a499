/* The resolver against the kernel: the same file or the same errno, and the name that the file really has. */
#include "policy/core/paths/naming.h"
#include "policy/core/paths/pin.h"
#include "policy/core/request/resolve.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char top[PATH_MAX];
static struct path path;

PRINTF_LIKE(1, 2) static const char *format(const char *pattern, ...)
{
	static char buffers[4][PATH_MAX];
	static unsigned next;
	char *buffer = buffers[next++ % COUNT(buffers)];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(buffer, PATH_MAX, pattern, arguments);
	va_end(arguments);
	return buffer;
}

static void name(int directory, const char *given, bool follow, uint64_t resolve)
{
	path = (struct path){.task = &plain_task, .directory = directory, .follow = follow, .resolve = resolve};
	path.given_length = snprintf(path.given, PATH_MAX, "%s", given);
}

static int resolve_path(void)
{
	struct pin pin;
	int error = path_pin(&path, REACH_FILE, &pin, NULL);

	pin_release(&pin);
	return error;
}

static void expect_name(const char *given, bool follow, enum path_state state, const char *resolved)
{
	name(AT_FDCWD, given, follow, 0);
	assert_int_equal(resolve_path(), 0);
	assert_string_equal(path.resolved, resolved);
	assert_int_equal(path.length, strlen(resolved));
	assert_int_equal(path.state, state);
}

static int make_tree(void **state __attribute__((unused)))
{
	static const char *const links[][2] = {
	        {"file", "to_file"},     {"dir", "to_dir"},   {"dir/", "to_dir_slash"}, {"file/", "to_file_slash"},
	        {"nothing", "dangling"}, {"loop", "loop"},    {"..", "dir/up"},         {"dir/dir", "deep"},
	        {"/", "root"},           {"/file", "rooted"}, {"../file", "dir/file"},  {"/proc/self/cwd", "magic"},
	};
	char pattern[] = "/tmp/detox-resolve-XXXXXX";
	bool failed = !mkdtemp(pattern) || !realpath(pattern, top) || chdir(top) || mkdir("dir", 0755) ||
	              mkdir("dir/dir", 0755) || mknod("file", S_IFREG | 0644, 0) || symlink(top, "absolute");

	for (size_t i = 0; i < COUNT(links); i++)
		failed |= symlink(links[i][0], links[i][1]) != 0;
	return failed;
}

static int remove_one(const char *file, const struct stat *status __attribute__((unused)),
                      int kind __attribute__((unused)), struct FTW *where __attribute__((unused)))
{
	return remove(file);
}

static int remove_tree(void **state __attribute__((unused)))
{
	return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void compare(int directory, const char *given, bool follow, uint64_t resolve)
{
	int native = open_pin(&plain_task, directory, given, follow ? 0 : O_NOFOLLOW, resolve);
	char real[PATH_MAX];
	struct pin pin;

	if (native == -EAGAIN) /* a rename elsewhere on the machine disturbed the kernel's own walk */
		return;
	name(directory, given, follow, resolve);
	assert_int_equal(path_pin(&path, REACH_FILE, &pin, NULL), 0);
	if (pin.error != (native < 0 ? native : 0))
		fail_msg("%s (follow %d, resolve %#lx): %d, natively %d", given, follow, resolve, pin.error, native);
	if (native < 0)
		return;
	assert_true(name_of(&plain_task, native, real) > 0);
	assert_string_equal(path.resolved, real);
	assert_true(name_leads_to(&plain_task, real, pin.file));
	pin_release(&pin);
	close(native);
}

TEST(agrees_with_the_kernel)
{
	static const char *const words[] = {"file",  "dir",  "to_file", "to_dir", "to_dir_slash", "to_file_slash",
	                                    "up",    "deep", "loop",    "root",   "dangling",     "absolute",
	                                    "magic", ".",    "..",      "",       "rooted"};
	static const uint64_t flags[] = {
	        0, RESOLVE_BENEATH, RESOLVE_IN_ROOT, RESOLVE_NO_SYMLINKS, RESOLVE_NO_MAGICLINKS, RESOLVE_NO_XDEV};
	int dir = open("dir", O_PATH), lowest = dup(dir);

	close(lowest);
	srandom(1);
	for (int i = 0; i < 20000; i++) {
		char given[PATH_MAX];
		struct text text = TEXT_OVER(given);

		text_string(&text, i % 4 ? words[random() % (COUNT(words) - 2)] : top);
		for (long more = random() % 4; more; more--)
			text_format(&text, "/%s", words[random() % COUNT(words)]);
		compare(random() % 3 ? AT_FDCWD : dir, given, random() % 2, i % 3 ? 0 : flags[random() % COUNT(flags)]);
	}
	assert_int_equal(dup(dir), lowest);
	close(lowest);
	close(dir);
}

TEST(follows_forty_links_and_no_more)
{
	assert_int_equal(symlink("file", "chain1"), 0);
	for (int i = 2; i <= 41; i++)
		assert_int_equal(symlink(format("chain%d", i - 1), format("chain%d", i)), 0);
	expect_name("chain40", true, PATH_EXISTS, format("%s/file", top));
	compare(AT_FDCWD, "chain41", true, 0);
}

TEST(a_missing_path_is_its_ancestor_and_the_rest)
{
	expect_name("to_dir/a//b/./c/", true, PATH_MISSING, format("%s/dir/a/b/c", top));
	expect_name("dangling", true, PATH_MISSING, format("%s/nothing", top));
	expect_name("dangling", false, PATH_EXISTS, format("%s/dangling", top));
	expect_name("to_file/x", true, PATH_MISSING, format("%s/file/x", top));
	expect_name("/..", true, PATH_EXISTS, "/");
}

TEST(spells_its_own_directories_in_proc)
{
	expect_name(format("/proc/%d/status", getpid()), true, PATH_EXISTS, "/proc/self/status");
	expect_name("/proc/self/", true, PATH_EXISTS, "/proc/self");
	expect_name("/proc/thread-self/comm", true, PATH_EXISTS, "/proc/thread-self/comm");
	expect_name("/proc/self/fd/../nothing", true, PATH_MISSING, "/proc/self/nothing");
	expect_name("/dev/fd/", true, PATH_EXISTS, "/proc/self/fd");
	expect_name(format("/proc/%d/stat", getppid()), true, PATH_EXISTS, format("/proc/%d/stat", getppid()));
}

TEST(names_what_magic_links_lead_to)
{
	int ends[2], memory = memfd_create("/etc/passwd", 0);
	int gone = creat("gone", 0600), odd = creat("odd (deleted)", 0600);

	assert_int_equal(pipe(ends) | unlink("gone"), 0);
	expect_name(format("/dev/fd/%d", gone), true, PATH_EXISTS, format("%s/gone", top));
	expect_name(format("/dev/fd/%d", odd), true, PATH_EXISTS, format("%s/odd (deleted)", top));
	expect_name(format("/dev/fd/%d", ends[0]), true, PATH_EXISTS, format("/proc/self/fd/%d", ends[0]));
	assert_int_equal(path.type, S_IFIFO);
	expect_name(format("/dev/fd/%d", memory), true, PATH_EXISTS, format("/proc/self/fd/%d", memory));
	for (int closed = ends[1] + 1; closed < ends[1] + 5; closed++)
		if (fcntl(closed, F_GETFD) < 0)
			expect_name(format("/dev/fd/%d", closed), true, PATH_MISSING,
			            format("/proc/self/fd/%d", closed));
}

TEST(refuses_what_it_cannot_name)
{
	enum {
		DEPTH = 17
	};
	const char *part = format("%0250d", 0);

	for (int i = 0; i < DEPTH; i++)
		assert_int_equal(mkdir(part, 0700) || chdir(part), 0);
	name(AT_FDCWD, "x", true, 0);
	int error = resolve_path();
	for (int i = 0; i < DEPTH; i++)
		assert_int_equal(chdir("..") || rmdir(part), 0);
	assert_int_equal(error, -ENAMETOOLONG);

	name(900, "x", true, 0);
	assert_int_equal(resolve_path(), -EBADF);
	name(AT_FDCWD, "", true, 0);
	assert_int_equal(resolve_path(), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(agrees_with_the_kernel),
	        cmocka_unit_test(follows_forty_links_and_no_more),
	        cmocka_unit_test(a_missing_path_is_its_ancestor_and_the_rest),
	        cmocka_unit_test(spells_its_own_directories_in_proc),
	        cmocka_unit_test(names_what_magic_links_lead_to),
	        cmocka_unit_test(refuses_what_it_cannot_name),
	};

	return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
