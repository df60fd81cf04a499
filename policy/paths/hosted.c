/* The detox command is an ordinary process, with nothing to hide. */
#include "policy/paths/host.h"

#include <fcntl.h>

int host_proc(void)
{
	return AT_FDCWD;
}

int host_program(void)
{
	return -1;
}

void host_before_opening(void)
{
}

bool host_hides(int fd)
{
	(void)fd;
	return false;
}

size_t host_root(const char **name)
{
	*name = "";
	return 0;
}
