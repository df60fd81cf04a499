/* Which calls a policy settles by number alone, and what it asks to have copied for the others. */
#include "policy/tools/compile/load.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>

static struct plan plan_of(const char *rules, enum call_id call)
{
	size_t size;
	struct policy_image *image = policy_load(&(struct policy_input){.rules = &rules, .rule_count = 1}, &size);

	assert_non_null(image);
	struct plan plan = *policy_plan(image, call);
	free(image);
	return plan;
}

static void assert_settled(const char *rules, enum call_id call, enum action action, int64_t result)
{
	struct plan plan = plan_of(rules, call);

	assert_true(plan.settled);
	assert_int_equal(plan.verdict.action, action);
	assert_int_equal(plan.verdict.result, result);
}

static void assert_needs(const char *rules, enum call_id call, unsigned needs)
{
	struct plan plan = plan_of(rules, call);

	assert_false(plan.settled);
	assert_int_equal(plan.needs, needs | NEED_STRUCTS);
}

TEST(the_number_alone_decides)
{
	assert_settled("getppid:return(7)", CALL_getppid, ACTION_RETURN, 7);
	assert_settled("getppid:return(7)", CALL_openat, ACTION_ALLOW, 0);
	assert_settled("mode:whitelist; read:allow", CALL_read, ACTION_ALLOW, 0);
	assert_settled("mode:whitelist", CALL_sync, ACTION_DENY, 0);
	assert_settled("raw.dup3:deny", CALL_dup3, ACTION_DENY, 0);
	assert_settled("raw.dup3:deny", CALL_dup2, ACTION_ALLOW, 0);
	assert_settled("@path-write(\"/x\"):deny", CALL_statx, ACTION_ALLOW, 0);
	assert_settled("sync:deny", CALL_UNKNOWN, ACTION_ERRNO, -ENOSYS);
	assert_settled("mode:whitelist", CALL_UNKNOWN, ACTION_ERRNO, -ENOSYS);
}

TEST(rules_that_agree_settle_a_call)
{
	assert_settled("write(1):allow; @path-read(\"/x\"):allow", CALL_write, ACTION_ALLOW, 0);
	assert_settled("write(1):allow; @path-read(\"/x\"):allow", CALL_openat, ACTION_ALLOW, 0);
	assert_settled("kill(1):errno(EPERM); kill:errno(EPERM)", CALL_kill, ACTION_ERRNO, -EPERM);
}

#define RUN_OF_LIKE_RULES "@path-read(\"/a\", \"/b\"):allow; @path-read(\"/c/*\"):allow; "

TEST(a_run_of_like_path_rules_hides_no_other)
{
	assert_settled(RUN_OF_LIKE_RULES, CALL_openat, ACTION_ALLOW, 0);
	assert_needs(RUN_OF_LIKE_RULES "@path-read(\"/d\"):errno(EDOM)", CALL_openat, NEED_PATHS);
	assert_needs(RUN_OF_LIKE_RULES "open(\"/d\"):log; " RUN_OF_LIKE_RULES, CALL_openat, NEED_PATHS);
	assert_needs("@path-read(\"/a\"):errno(EDOM); @path-write(\"/b\"):errno(EDOM)", CALL_mkdirat, NEED_PATHS);
}

TEST(only_what_a_rule_tests_is_copied)
{
	assert_needs("write(1):deny", CALL_write, 0);
	assert_needs("open(*, has(O_CREAT)):log", CALL_openat2, 0);
	assert_needs("open(\"/x\"):log", CALL_openat, NEED_PATHS);
	assert_needs("connect(*, inet(\"*\")):log", CALL_sendto, NEED_ADDRESS);
	assert_needs("execve(*, argv(\"x\")):log", CALL_execveat, NEED_ARGV);
}

TEST(probes_links_and_escapes_unsettle_a_call)
{
	assert_needs("mode:whitelist", CALL_execve, NEED_PATHS);
	assert_needs("rename:allow; open(\"/x\"):deny", CALL_renameat2, NEED_PATHS);
	assert_needs("@known:allow; include <escapes>", CALL_fanotify_init, 0);
	assert_needs("open(\"/x\"):deny", CALL_ioctl, NEED_PATHS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_number_alone_decides),
	        cmocka_unit_test(rules_that_agree_settle_a_call),
	        cmocka_unit_test(a_run_of_like_path_rules_hides_no_other),
	        cmocka_unit_test(only_what_a_rule_tests_is_copied),
	        cmocka_unit_test(probes_links_and_escapes_unsettle_a_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
