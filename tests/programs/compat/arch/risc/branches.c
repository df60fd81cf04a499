/* Every instruction still does what it did, however control reaches it, and data among them stays as it was. */
#include "compat/check.h"

/* Jumps to `target` with the number loaded and 1 in the result's register. */
long enter(const void *target, long number);
extern const uint32_t before_load[], at_site[], after_site[], first_of_two[], second_of_two[];
long past_a_pool(void), far_from_both_ends(void), near_the_end(void);
extern const uint32_t pool[3], unreferenced[3], system_call_word;

/* The site follows a load of getppid's number, so its trampoline holds that call's constant result. */
CASE(to_a_site_and_its_neighbours)
{
	check_parent(enter(before_load, SYS_getpid));
	check_parent(enter(at_site, SYS_getppid));
	CHECK(enter(at_site, SYS_getpid) == getpid());
	CHECK(enter(after_site, SYS_getppid) == 1);
}

/* umask's result is the next one's argument. */
CASE(to_two_sites_in_a_row)
{
	umask(2);
	CHECK(enter(first_of_two, SYS_umask) == 1 && umask(2) == 2);
	CHECK(enter(second_of_two, SYS_umask) == 2 && umask(2) == 1);
	check_parent(enter(first_of_two, SYS_getppid));
}

CASE(data_in_text)
{
	check_parent(past_a_pool());
	for (int i = 0; i < 3; i++)
		CHECK(pool[i] == system_call_word && unreferenced[i] == system_call_word);
}

/* On RISC-V the first stays on the trap, and the second needs an island above the program. */
CASE(in_a_large_program)
{
	check_parent(far_from_both_ends());
	check_parent(near_the_end());
	CHECK(sbrk(4 << 20) != (void *)-1);
}

CASE(then_near_the_start)
{
	for (int i = 0; i < 1000; i++)
		check_parent(enter(at_site, SYS_getppid));
}
