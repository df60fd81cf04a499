/* Code that is made at run time is checked too, and is left as the program wrote it. */
#include "compat/check.h"
#include "cpu.h"

static const uint8_t code[] = {CODE_OF_CALL(SYS_getppid)};

static void *map(int protection, int flags, int descriptor)
{
	void *page = mmap(NULL, 4096, protection, flags | (descriptor < 0 ? MAP_ANONYMOUS : 0), descriptor, 0);
	CHECK(page != MAP_FAILED);
	return page;
}

static void run(void *page)
{
	__builtin___clear_cache(page, (char *)page + sizeof code);
	for (int i = 0; i < 100; i++)
		check_parent(((long (*)(void))page)());
	CHECK(memcmp(page, code, sizeof code) == 0);
}

CASE(writable_and_executable)
{
	uint8_t *page = map(PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE, -1);
	run(memcpy(page, code, sizeof code));
	memcpy(page, (const uint8_t[]){CODE_OF_CALL(SYS_getpid)}, sizeof code);
	__builtin___clear_cache((char *)page, (char *)page + sizeof code);
	CHECK(((long (*)(void))page)() == getpid());
}

CASE(written_then_protected_then_moved)
{
	void *page = memcpy(map(PROT_READ | PROT_WRITE, MAP_PRIVATE, -1), code, sizeof code);
	CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
	run(page);
	run(mremap(page, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, map(PROT_NONE, MAP_PRIVATE, -1)));
}

CASE(mapped_twice)
{
	int memory = memfd_create("code", 0);
	CHECK(ftruncate(memory, 4096) == 0);
	void *executable = map(PROT_READ | PROT_EXEC, MAP_SHARED, memory);
	memcpy(map(PROT_READ | PROT_WRITE, MAP_SHARED, memory), code, sizeof code);
	run(executable);
}

CASE(from_a_file_that_is_no_object)
{
	int file = open("code", O_RDWR | O_CREAT, 0600);
	CHECK(write(file, code, sizeof code) == sizeof code);
	run(map(PROT_READ | PROT_EXEC, MAP_PRIVATE, file));
}

/* As a hooking library does. */
CASE(over_a_function_of_the_c_library)
{
	void *function = getpgrp, *page = (void *)((uintptr_t)function & -(uintptr_t)getpagesize());
	CHECK(mprotect(page, 2UL * getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
	memcpy(function, code, sizeof code);
	CHECK(mprotect(page, 2UL * getpagesize(), PROT_READ | PROT_EXEC) == 0);
	run(function);
	check_policy();
}
