/* refused FOLDER PATH: makes every call on the path, and prints its name and errno. With FOLLOWING set, only
 * the calls that follow a final link. */
#include "paths/calls.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int at = (int)atol(argv[1]);

	calls_start();
	for (const struct call *call = calls; call < calls_end; call++) {
		if ((call->traits & INVALID) || (at != AT_FDCWD && !(call->traits & AT)))
			continue;
		if (getenv("FOLLOWING") && !(call->traits & FOLLOWS))
			continue;
		printf("%s %s\n", call->name, call->make(at, argv[2]) < 0 ? strerrorname_np(errno) : "ok");
	}
	return 0;
}
