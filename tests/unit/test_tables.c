#include "policy/core/tables/buffers.h"
#include "policy/core/tables/forms.h"
#include "policy/describe/families.h"
#include "policy/tools/tables/names.h"
#include "tests/unit/unit.h"

#include <asm/unistd.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool lists(const uint16_t *list, unsigned item)
{
	while (*list && *list != item)
		list++;
	return *list;
}

TEST(numbers_lead_back_to_their_calls)
{
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		if (call_number(call) >= 0)
			assert_int_equal(call_from_number((uint64_t)call_number(call)), call);
	}
	assert_int_equal(call_from_number(__NR_openat), CALL_openat);
	assert_int_equal(call_from_number(CALL_NUMBER_LIMIT - 1), CALL_UNKNOWN);
	assert_int_equal(call_from_number(1UL << 30 | __NR_openat), CALL_UNKNOWN);
	assert_true(call_number(CALL_UNKNOWN) < 0);
}

TEST(every_name_is_found_in_any_case)
{
	for (size_t i = 0; i < call_name_count; i++)
		assert_ptr_equal(call_name_find(call_names[i].spelling.name), &call_names[i]);
	for (size_t i = 0; i < constant_count; i++)
		assert_ptr_equal(constant_find(constants[i].name), &constants[i]);
	for (size_t i = 0; i < call_group_count; i++)
		assert_ptr_equal(call_group_find(call_groups[i].name), &call_groups[i]);
	for (unsigned operation = 1; operation < OP_COUNT; operation++)
		assert_true(lists(name_covers(call_name_find(operation_info(operation)->name)), operation));
	assert_int_equal(call_name_find("OpenAt")->call, CALL_openat);
	assert_int_equal(constant_find("pf_file")->value, AF_UNIX);
	assert_int_equal(constant_find("Futex_Private")->value, FUTEX_PRIVATE_FLAG);
	assert_true(lists(call_group_find("System-Service")->calls, CALL_read));
	assert_null(call_name_find("opne"));
	assert_null(constant_find(""));
}

TEST(a_name_covers_its_other_spellings)
{
	static const char *const pairs[][2] = {
	        {"open", "openat2"},         {"openat", "creat"},
	        {"stat64", "statx"},         {"access", "faccessat2"},
	        {"chmod", "fchmodat2"},      {"setxattr", "setxattrat"},
	        {"fork", "clone3"},          {"waitpid", "waitid"},
	        {"newselect", "pselect6"},   {"epoll_wait", "epoll_pwait2"},
	        {"sendmsg", "sendmmsg"},     {"mprotect", "pkey_mprotect"},
	        {"mount", "move_mount"},     {"kill", "pidfd_send_signal"},
	        {"chroot", "fchroot"},       {"nanosleep", "clock_nanosleep"},
	        {"ugetrlimit", "prlimit64"}, {"socketcall", "connect"},
	};
	for (size_t i = 0; i < COUNT(pairs); i++)
		assert_true(lists(name_covers(call_name_find(pairs[i][0])),
		                  call_name_find(pairs[i][1])->spelling.operation));
	assert_false(lists(name_covers(call_name_find("unlink")), OP_rmdir));
	assert_false(lists(name_covers(call_name_find("stat")), OP_fstat));
	assert_false(lists(name_covers(call_name_find("sendto")), OP_connect));
	assert_true(lists(call_operations(CALL_sendto), OP_connect));
}

TEST(arguments_fit_the_fields_of_all_that_a_name_covers)
{
	for (const struct call_name *name = call_names; name < call_names + call_name_count; name++) {
		bool is_multiplexer = name == call_name_find("socketcall") || name == call_name_find("ipc");
		for (unsigned i = 0; name_covers(name)[i] && !(i && is_multiplexer); i++) {
			const struct operation *operation = operation_info(name_covers(name)[i]);
			for (unsigned j = 0; j < name->spelling.count; j++) {
				const struct parameter *argument = &spelling_arguments(&name->spelling)[j];
				if (argument->field == NO_FIELD)
					continue;
				assert_in_range(argument->field, 0, operation->count - 1);
				assert_int_equal(argument->kind, operation_fields(operation)[argument->field].kind);
			}
		}
	}
}

TEST(old_names_keep_their_argument_lists)
{
	assert_int_equal(spelling_arguments(&call_name_find("llseek")->spelling)[4].field, FIELD_lseek_whence);
	assert_int_equal(spelling_arguments(&call_name_find("mmap2")->spelling)[5].field, FIELD_mmap_page);
	assert_int_equal(call_name_find("waitpid")->spelling.count, 3);
	assert_int_equal(spelling_arguments(&call_name_find("clone")->spelling)[3].field, FIELD_clone_tls);
	assert_int_equal(call_name_find("mmap2")->call, CALL_UNKNOWN);
}

TEST(every_path_has_a_rule_and_a_form)
{
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		const struct call_row *row = &call_rows[call];
		unsigned ruled = 0;

		for (unsigned i = 0; i < row->path_count; i++)
			if (path_rules[row->first_path + i].argument != NO_FIELD)
				ruled |= 1U << path_rules[row->first_path + i].argument;
		for (unsigned i = 0; i < call_spelling(call)->count; i++)
			assert_int_equal(spelling_arguments(call_spelling(call))[i].kind == VALUE_PATH, ruled >> i & 1);
		assert_int_equal(forms[call].style != STYLE_NONE, ruled != 0);
	}
}

TEST(buffers_have_a_direction_and_a_size)
{
	static const struct {
		enum call_id call;
		unsigned index;
		struct buffer expected;
	} cases[] = {
	        {CALL_read, 0, {.direction = BUFFER_NONE}},
	        {CALL_read, 5, {.direction = BUFFER_NONE}},
	        {CALL_ioctl, 2, {.direction = BUFFER_VARIES}},
	        {CALL_rseq, 0, {.direction = BUFFER_KEPT}},
	        {CALL_read, 1, {BUFFER_OUT, SHAPE_ARRAY, COUNT_RESULT, 2, .size = 1}},
	        {CALL_fstat, 1, {BUFFER_OUT, SHAPE_ARRAY, COUNT_ONE, 0, .size = sizeof(struct stat)}},
	        {CALL_openat, 1, {BUFFER_IN, SHAPE_STRING, COUNT_ONE, 0, .size = 1}},
	        {CALL_writev, 1, {BUFFER_IN, SHAPE_VECTOR, COUNT_ARGUMENT, 2, .size = sizeof(struct iovec)}},
	        {CALL_recvmmsg, 1, {BUFFER_OUT, SHAPE_MESSAGE, COUNT_RESULT, 2, .size = sizeof(struct mmsghdr)}},
	        {CALL_sendmsg, 1, {BUFFER_IN, SHAPE_MESSAGE, COUNT_ONE, 0, .size = sizeof(struct msghdr)}},
	        {CALL_sendto, 4, {BUFFER_IN, SHAPE_ARRAY, COUNT_ARGUMENT, 5, .size = 1}},
	        {CALL_accept, 1, {BUFFER_OUT, SHAPE_ARRAY, COUNT_POINTED, 2, .size = 1}},
	        {CALL_pselect6, 2, {BUFFER_INOUT, SHAPE_BITS, COUNT_ARGUMENT, 0, .size = sizeof(long)}},
	        {CALL_msgsnd, 1, {BUFFER_IN, SHAPE_ARRAY, COUNT_ARGUMENT, 2, .size = 1, .header = sizeof(long)}},
	        {CALL_perf_event_open, 0, {BUFFER_INOUT, SHAPE_ARRAY, COUNT_INSIDE, 4, .size = 1}},
	};
	for (size_t i = 0; i < COUNT(cases); i++)
		assert_memory_equal(call_buffer(cases[i].call, cases[i].index), &cases[i].expected,
		                    offsetof(struct buffer, item));
}

TEST(values_print_by_name)
{
	static const struct {
		enum constant_family family;
		int64_t value;
		const char *expected;
	} cases[] = {
	        {FAMILY_OPEN, O_RDONLY, "O_RDONLY"},
	        {FAMILY_OPEN, O_WRONLY | O_CREAT | O_SYNC, "O_WRONLY|O_CREAT|O_SYNC"},
	        {FAMILY_OPEN, O_RDWR | O_TMPFILE, "O_RDWR|O_TMPFILE"},
	        {FAMILY_OPEN, O_ACCMODE | O_EXCL | 1 << 30, "O_EXCL|0x40000003"},
	        {FAMILY_PROTECTION, PROT_NONE, "PROT_NONE"},
	        {FAMILY_AT, 0, "0"},
	        {FAMILY_ACCESS_AT, AT_EACCESS, "AT_EACCESS"},
	        {FAMILY_CLONE, CLONE_VM | SIGCHLD, "SIGCHLD|CLONE_VM"},
	        {FAMILY_SOCKET_TYPE, SOCK_RAW | SOCK_CLOEXEC, "SOCK_RAW|SOCK_CLOEXEC"},
	        {FAMILY_MODE, 0644, "0644"},
	        {FAMILY_SIGNAL, 40, "40"},
	        {FAMILY_OWNER, UINT32_MAX, "-1"},
	        {FAMILY_NONE, -5, "-5"},
	};
	for (size_t i = 0; i < COUNT(cases); i++) {
		char buffer[80];
		struct text text = TEXT_OVER(buffer);
		family_print(&text, cases[i].family, cases[i].value);
		assert_string_equal(buffer, cases[i].expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(numbers_lead_back_to_their_calls),
	        cmocka_unit_test(every_name_is_found_in_any_case),
	        cmocka_unit_test(a_name_covers_its_other_spellings),
	        cmocka_unit_test(arguments_fit_the_fields_of_all_that_a_name_covers),
	        cmocka_unit_test(old_names_keep_their_argument_lists),
	        cmocka_unit_test(every_path_has_a_rule_and_a_form),
	        cmocka_unit_test(buffers_have_a_direction_and_a_size),
	        cmocka_unit_test(values_print_by_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
