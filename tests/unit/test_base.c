#include "base/arena.h"
#include "base/text.h"
#include "tests/unit/unit.h"

TEST(formats_numbers_and_strings)
{
	char buffer[128];
	struct text text = TEXT_OVER(buffer);

	text_format(&text, "%d %ld %04x %o %3u %.*s%c%%", -7, INT64_MIN, 0xabU, 0644U, 5U, 2, "abc", '!');
	assert_string_equal(buffer, "-7 -9223372036854775808 00ab 644   5 ab!%");
}

TEST(cuts_what_does_not_fit)
{
	char buffer[4];
	struct text text = TEXT_OVER(buffer);

	text_format(&text, "%s", "abcdef");
	assert_string_equal(buffer, "abc");
	assert_true(text.cut);
}

TEST(escapes_control_bytes)
{
	char buffer[64];
	struct text text = TEXT_OVER(buffer);

	text_escaped(&text, "a\"\\\n\033\0\xff", 7);
	assert_string_equal(buffer, "a\\\"\\\\\\n\\x1b\\x00\\xff");
}

TEST(arena_refuses_what_does_not_fit)
{
	_Alignas(16) char buffer[40];
	struct arena arena = {buffer, sizeof buffer, 0};

	assert_ptr_equal(arena_take(&arena, 1, 1), buffer);
	assert_null(arena_take(&arena, SIZE_MAX / 2 + 1, 2));
	assert_null(arena_take(&arena, 25, 1));
	assert_ptr_equal(arena_take(&arena, 24, 1), buffer + 16);
	assert_null(arena_take(&arena, 1, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(formats_numbers_and_strings),
	        cmocka_unit_test(cuts_what_does_not_fit),
	        cmocka_unit_test(escapes_control_bytes),
	        cmocka_unit_test(arena_refuses_what_does_not_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
