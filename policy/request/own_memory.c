/* On the hosted side a request is about memory of our own, where only a small number is a bad pointer. */
#include "base/kernel.h"
#include "policy/request/request.h"

#include <errno.h>
#include <string.h>

int program_read(void *to, uintptr_t from, size_t size)
{
	if (from < LOWEST_ADDRESS)
		return -EFAULT;
	memcpy(to, (const void *)from, size);
	return 0;
}

long program_read_string(char *to, uintptr_t from, size_t size)
{
	if (from < LOWEST_ADDRESS)
		return -EFAULT;
	size_t length = strnlen((const char *)from, size);
	if (length == size)
		return -ENAMETOOLONG;
	memcpy(to, (const void *)from, length + 1);
	return (long)length;
}
