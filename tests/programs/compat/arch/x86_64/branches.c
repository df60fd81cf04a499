/* Every instruction start near a site still does what it did, and data in text stays as it is. */
#include "compat/check.h"

struct result {
	long rax, ran;
};
typedef struct result entered(long way, long through_table);
entered long_neighbours, short_neighbours, no_room, after_a_branch;
struct result constant(void);
long hidden_site(void), with_a_table(void);
extern const volatile uint8_t table_between_functions[64], table_in_a_function[64];

static void expect(entered *function, long way, long rax, long ran)
{
	for (int through_table = 0; through_table < 2; through_table++) {
		struct result result = function(way, through_table);
		CHECK(result.rax == rax && result.ran == ran);
	}
}

static long parent(void)
{
	check_policy();
	return getppid();
}

CASE(among_long_instructions)
{
	expect(long_neighbours, 0, parent(), 0x5200);
	expect(long_neighbours, 1, parent(), 0x4200);
	expect(long_neighbours, 2, parent(), 0x4000);
	expect(long_neighbours, 3, SYS_getppid, 0x4000);
	expect(long_neighbours, 4, SYS_getppid, 0);
}

CASE(among_short_instructions)
{
	static const int ran[] = {4, 3, 2, 2, 1, 0};
	for (int way = 0; way < 6; way++)
		expect(short_neighbours, way, way < 3 ? parent() : SYS_getppid, ran[way]);
}

CASE(two_in_a_row)
{
	expect(no_room, 0, -ENOSYS, 0);
	expect(no_room, 1, parent(), 0);
	expect(no_room, 2, SYS_getppid, 0);
}

CASE(behind_a_branch)
{
	expect(after_a_branch, 0, parent(), 1);
	expect(after_a_branch, 1, parent(), 0);
}

CASE(operands_are_not_sites)
{
	CHECK(constant().rax == 0x050f050f0000050f && constant().ran == 0x90050f90);
}

CASE(inside_another_instruction)
{
	check_parent(hidden_site());
}

static void check_table(const volatile uint8_t *table)
{
	static const uint8_t row[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};
	for (int i = 0; i < 64; i++)
		CHECK(table[i] == row[i % 8]);
}

CASE(data_between_functions)
{
	check_table(table_between_functions);
}

CASE(data_in_a_function)
{
	check_parent(with_a_table());
	check_table(table_in_a_function);
}
