#include "sandboxd/runtime/threads/program_memory.h"

#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

int program_read(void *to, uintptr_t from, size_t size)
{
	return copy_bytes((uintptr_t)to, from, size);
}

long program_read_string(char *to, uintptr_t from, size_t size)
{
	return copy_string((uintptr_t)to, from, size);
}

int program_write(uintptr_t to, const void *from, size_t size)
{
	if (memory_overlaps_zone(to, size) && !thread_self()->may_write_zone)
		return -EFAULT;
	return copy_bytes(to, (uintptr_t)from, size);
}
