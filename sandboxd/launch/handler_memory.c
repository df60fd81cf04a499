#include "sandboxd/launch/handler_memory.h"

#include "include/detox/handler.h"
#include "policy/core/eval/handlers.h"
#include "sandboxd/abi/handler_layout.h"
#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int handlers_open_shared(const struct policy_image *policy)
{
	size_t size = (size_t)image_handler_file_count(policy) * DETOX_SHARED_SIZE;
	struct rlimit limit;

	if (!size)
		return -1;
	/* Checked here, since ftruncate() would kill us with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
		errno = EFBIG;
		launch_fail("RLIMIT_FSIZE is below the %zu bytes that the handlers share", size);
	}

	int fd = memfd_create("detox-handlers", MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, (off_t)size) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		launch_fail("cannot make the memory that the handlers share");
	return fd;
}
