#include "sandboxd/launch/lifeline.h"

#include "sandboxd/launch/launch.h"

#include <fcntl.h>
#include <unistd.h>

static int ends[2] = {-1, -1};

int lifeline_watched_end(void)
{
	if (ends[0] < 0 && (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[1], F_SETFD, 0) < 0))
		launch_fail("cannot make a pipe");
	return ends[0];
}

int lifeline_held_end(void)
{
	return ends[1];
}
