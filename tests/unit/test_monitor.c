/*
 * The monitor, with no runtime, judging the calls of another process. At the same addresses and descriptor numbers, and
 * in its working directory, this process has decoys: to look at them would give another answer.
 */
#include "base/raw.h"
#include "policy/tools/compile/load.h"
#include "sandboxd/monitor/monitor.h"
#include "tests/unit/other_task.h"

#include <arpa/inet.h>
#include <ftw.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
	DIRECTORY_FD = 50, /* the task's secret/, and our public/ */
	FILE_FD,           /* the task's secret/file, and our public/file */
	SOCKET_FD,         /* the task's is bound to 127.0.0.2 */
	CLOSED_FD,         /* only we have it */
};

static char top[PATH_MAX / 2];
static struct other_task other;
static struct monitor monitor;
static struct policy_image *image;
static _Alignas(16) char memory[8][PATH_MAX]; /* in the task; here it stays empty */
static _Alignas(16) char scratch[256 << 10];
static unsigned memory_used;

/* What the monitor did in the last call. */
static struct {
	unsigned records, made_as_it_stands;
	char judged[PATH_MAX];
	struct stat executed;
	char second_argument[64];
} seen;

static uint32_t user_of(struct witness *witness UNUSED)
{
	return other.task.user(&other.task);
}

static struct verdict judge(const struct call *call UNUSED, const struct request *request)
{
	if (request->path_count)
		snprintf(seen.judged, sizeof seen.judged, "%s", request->paths[request->path_count - 1].resolved);
	return policy_judge(image, request, &(struct witness){.user = user_of});
}

static void record(const struct call *call UNUSED, const struct request *request UNUSED, struct verdict verdict UNUSED)
{
	seen.records++;
}

static struct outcome make(struct call *call UNUSED)
{
	seen.made_as_it_stands++;
	return returning(0);
}

static struct outcome make_instead(const struct call *call UNUSED, long number, const uint64_t words[CALL_ARGUMENTS])
{
	const long *a = (const long *)words;

	return returning(raw_call(a[0], a[1], a[2], a[3], a[4], a[5], number));
}

static struct outcome execute(struct call *call UNUSED, struct request *request, int pin)
{
	assert_int_equal(fstat(pin, &seen.executed), 0);
	snprintf(seen.second_argument, sizeof seen.second_argument, "%s", request->argv[1]);
	return returning(close(pin));
}

static void *take_scratch(size_t size)
{
	return size <= sizeof scratch ? memset(scratch, 0, size) : NULL;
}

static void use_policy(const char *rules)
{
	size_t size;

	free(image);
	image = policy_load(&(struct policy_input){.rules = &rules, .rule_count = 1}, &size);
	assert_non_null(image);
	monitor = (struct monitor){.policy = image,
	                           .task = &other.task,
	                           .logs = true,
	                           .judge = judge,
	                           .record = record,
	                           .make = make,
	                           .make_instead = make_instead,
	                           .execute = execute,
	                           .scratch = take_scratch};
}

/* Puts bytes into the task's memory alone. */
static uintptr_t there(const void *bytes, size_t size)
{
	uintptr_t place = (uintptr_t)memory[memory_used++ % COUNT(memory)];

	assert_int_equal(other_write(&other.task, place, bytes, size), 0);
	return place;
}

static uintptr_t text(const char *string)
{
	return there(string, strlen(string) + 1);
}

static const char *under_top(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof path, "%s/%s", top, name);
	return path;
}

static struct outcome call_with(enum call_id id, const uint64_t arguments[CALL_ARGUMENTS])
{
	struct call call = {.monitor = &monitor, .id = id, .number = call_number(id)};

	memcpy(call.arguments, arguments, sizeof call.arguments);
	memset(&seen, 0, sizeof seen);

	struct outcome outcome = monitor_call(&call);

	other_task_take_back(&other);
	return outcome;
}

static long result_of(struct outcome outcome)
{
	assert_int_equal(outcome.kind, OUTCOME_RETURN);
	return outcome.value;
}

#define OUTCOME_OF(name, ...) call_with(CALL_##name, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})
#define RESULT(name, ...) result_of(OUTCOME_OF(name, __VA_ARGS__))
#define OPEN(directory, path) RESULT(openat, (uint64_t)(directory), text(path), O_RDONLY)

static void assert_opens(long fd, const char *name)
{
	struct stat opened = {0}, named = {0};

	assert_true(fd >= 0);
	assert_true(fstat((int)fd, &opened) == 0 && stat(under_top(name), &named) == 0 && close((int)fd) == 0);
	assert_int_equal(opened.st_ino, named.st_ino);
}

static bool put_at(int number, int fd)
{
	return dup2(fd, number) == number && close(fd) == 0;
}

static bool enter_work(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1)};

	return put_at(DIRECTORY_FD, open("secret", O_PATH)) && put_at(FILE_FD, open("secret/file", O_RDONLY)) &&
	       put_at(SOCKET_FD, socket(AF_INET, SOCK_DGRAM, 0)) &&
	       bind(SOCKET_FD, (struct sockaddr *)&address, sizeof address) == 0 && close(CLOSED_FD) == 0 &&
	       chdir("work") == 0;
}

static bool enter_jail(void)
{
	return (geteuid() == 0 || unshare(CLONE_NEWUSER) == 0) && chroot("work") == 0 && chdir("/") == 0;
}

static int start_task(void **state UNUSED)
{
	use_policy("@path-any(\"secret/*\", \"work/hidden\"):errno(EDOM)");
	return !other_task_start(&other, enter_work);
}

static int end_task(void **state UNUSED)
{
	other_task_end(&other);
	return 0;
}

TEST(paths_start_in_the_tasks_working_directory)
{
	assert_opens(OPEN(AT_FDCWD, "file"), "work/file");
	assert_string_equal(seen.judged, under_top("work/file"));
	assert_opens(OPEN(AT_FDCWD, under_top("public/file")), "public/file");
	assert_int_equal(OPEN(AT_FDCWD, "../secret/file"), -EDOM);
	assert_int_equal(OPEN(AT_FDCWD, "to_secret"), -EDOM);
	assert_int_equal(seen.records, 1);
	assert_int_equal(OPEN(AT_FDCWD, "public/file"), -ENOENT);
	assert_int_equal(RESULT(openat, AT_FDCWD, 8, O_RDONLY), -EFAULT);
}

TEST(descriptors_are_the_tasks)
{
	assert_int_equal(OPEN(DIRECTORY_FD, "file"), -EDOM);
	assert_opens(OPEN(DIRECTORY_FD, "../public/file"), "public/file");
	assert_int_equal(OPEN(CLOSED_FD, "file"), -EBADF);
	assert_int_equal(RESULT(fchmod, FILE_FD, 0600), -EDOM);
	assert_string_equal(seen.judged, under_top("secret/file"));
}

TEST(proc_self_is_the_task)
{
	char path[64];

	assert_opens(OPEN(AT_FDCWD, "/proc/self/cwd/file"), "work/file");
	assert_opens(OPEN(AT_FDCWD, "/proc/thread-self/cwd/file"), "work/file");
	assert_int_equal(OPEN(AT_FDCWD, "/proc/self/fd/51"), -EDOM);
	assert_int_equal(OPEN(AT_FDCWD, "/proc/self/fd/53"), -ENOENT);
	close((int)OPEN(AT_FDCWD, "/proc/thread-self/stat"));
	assert_string_equal(seen.judged, "/proc/thread-self/stat");
	snprintf(path, sizeof path, "/proc/%d/stat", other.task.process);
	close((int)OPEN(AT_FDCWD, path));
	assert_string_equal(seen.judged, "/proc/self/stat");
	snprintf(path, sizeof path, "/proc/%d/stat", getpid());
	close((int)OPEN(AT_FDCWD, path));
	assert_string_equal(seen.judged, path);
}

TEST(names_are_made_where_they_were_judged)
{
	assert_int_equal(RESULT(mkdirat, AT_FDCWD, text("made"), 0700), 0);
	assert_int_equal(RESULT(renameat2, AT_FDCWD, text("made"), DIRECTORY_FD, text("moved"), 0), -EDOM);
	assert_int_equal(RESULT(renameat2, AT_FDCWD, text("made"), AT_FDCWD, text("moved"), 0), 0);
	assert_int_equal(rmdir("work/moved"), 0);
	assert_int_equal(RESULT(unlinkat, DIRECTORY_FD, text("file"), 0), -EDOM);
	assert_int_equal(access("secret/file", F_OK), 0);
}

TEST(a_path_that_no_rule_judges_is_still_the_tasks)
{
	use_policy("reboot:deny");
	assert_opens(OPEN(AT_FDCWD, "file"), "work/file");
	assert_int_equal(RESULT(openat, AT_FDCWD, text("/proc/self/mem"), O_RDWR), -EACCES);
	assert_int_equal(RESULT(getppid, 0), 0);
	assert_int_equal(seen.made_as_it_stands, 1);
}

TEST(the_root_is_the_tasks)
{
	other_task_end(&other);
	if (!other_task_start(&other, enter_jail)) {
		print_message("chroot needs root or a user namespace\n");
		skip();
	}
	snprintf(other.root, sizeof other.root, "%s", under_top("work"));
	assert_opens(OPEN(AT_FDCWD, "/file"), "work/file");
	assert_opens(OPEN(AT_FDCWD, "../../file"), "work/file");
	assert_opens(OPEN(AT_FDCWD, "/../to_root/file"), "work/file");
	assert_int_equal(OPEN(AT_FDCWD, "/hidden"), -EDOM);
	assert_int_equal(OPEN(AT_FDCWD, "to_secret"), -ENOENT);
	assert_string_equal(seen.judged, under_top("work/secret/file"));
}

TEST(sockets_and_users_are_the_tasks)
{
	struct sockaddr_in wildcard = {.sin_family = AF_INET, .sin_port = htons(9)};

	use_policy("connect(*, inet(\"127.0.0.2\")):errno(EDOM); getppid() as 4242:return(7)");
	assert_int_equal(RESULT(connect, SOCKET_FD, there(&wildcard, sizeof wildcard), sizeof wildcard), -EDOM);
	assert_int_equal(RESULT(getppid, 0), 7);
}

TEST(an_exec_is_judged_on_the_tasks_arguments)
{
	uintptr_t good[] = {text("x"), text("good"), 0}, bad[] = {good[0], text("bad"), 0};
	struct stat program;

	use_policy("execve(\"work/file\", argv(\"x\", \"bad\")):errno(ENOBUFS)");
	assert_int_equal(RESULT(execve, text("file"), there(bad, sizeof bad), 0), -ENOBUFS);
	assert_int_equal(seen.records, 1);
	assert_int_equal(RESULT(execve, text("file"), there(good, sizeof good), 0), 0);
	assert_int_equal(stat("work/file", &program), 0);
	assert_int_equal(seen.executed.st_ino, program.st_ino);
	assert_string_equal(seen.second_argument, "good");
	assert_int_equal(RESULT(execve, text("file"), 8, 0), -EFAULT);
}

TEST(a_verdict_is_enforced_once_and_kills_nobody_here)
{
	use_policy("open(\"work/file\"):deny; mkdir(\"work/*\"):return(-600); getppid:log");
	assert_int_equal(OUTCOME_OF(openat, AT_FDCWD, text("file"), O_RDONLY).kind, OUTCOME_KILL);
	assert_int_equal(seen.records, 1);
	assert_int_equal(RESULT(mkdirat, AT_FDCWD, text("new"), 0700), -600);
	assert_int_equal(seen.records, 1);
	assert_int_equal(RESULT(getppid, 0), 0);
	assert_true(seen.records == 1 && seen.made_as_it_stands == 1);
	monitor.audits = true;
	assert_opens(OPEN(AT_FDCWD, "file"), "work/file");
	assert_int_equal(seen.records, 1);
}

static int make_tree(void **state UNUSED)
{
	char pattern[] = "/tmp/detox-monitor-XXXXXX";
	bool failed = !mkdtemp(pattern) || chdir(pattern) || !getcwd(top, sizeof top) || mkdir("work", 0755) ||
	              mkdir("secret", 0755) || mkdir("public", 0755) || symlink("../secret/file", "work/to_secret") ||
	              symlink("/", "work/to_root");

	for (const char **name =
	             (const char *[]){"file", "work/file", "work/hidden", "secret/file", "public/file", NULL};
	     *name; name++)
		failed |= mknod(*name, S_IFREG | 0644, 0) != 0;
	return failed || !put_at(DIRECTORY_FD, open("public", O_PATH)) || !put_at(CLOSED_FD, open("public", O_PATH)) ||
	       !put_at(FILE_FD, open("public/file", O_RDONLY)) || !put_at(SOCKET_FD, socket(AF_INET, SOCK_DGRAM, 0));
}

static int remove_one(const char *path, const struct stat *status UNUSED, int kind UNUSED, struct FTW *place UNUSED)
{
	return remove(path);
}

static int remove_tree(void **state UNUSED)
{
	free(image);
	return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

#define WITH_TASK(test) cmocka_unit_test_setup_teardown(test, start_task, end_task)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        WITH_TASK(paths_start_in_the_tasks_working_directory),
	        WITH_TASK(descriptors_are_the_tasks),
	        WITH_TASK(proc_self_is_the_task),
	        WITH_TASK(names_are_made_where_they_were_judged),
	        WITH_TASK(a_path_that_no_rule_judges_is_still_the_tasks),
	        WITH_TASK(the_root_is_the_tasks),
	        WITH_TASK(sockets_and_users_are_the_tasks),
	        WITH_TASK(an_exec_is_judged_on_the_tasks_arguments),
	        WITH_TASK(a_verdict_is_enforced_once_and_kills_nobody_here),
	};

	return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
