#include "guards/exec.h"

#include "base/raw.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

bool exec_guard_refuses_file(int fd)
{
	struct stat status;

	/* Leave a bad descriptor to the kernel, which fails the call with the right error. */
	if (RAW(fstat, fd, &status) < 0)
		return false;
	/*
	 * F_GET_SEALS succeeds only for files in memory. An unlinked file on disk, such as a program that an upgrade
	 * has replaced, may still be executed.
	 */
	return !S_ISREG(status.st_mode) || (status.st_nlink == 0 && RAW(fcntl, fd, F_GET_SEALS) >= 0);
}

bool exec_guard_refuses_protection(int protection, bool has_code, bool is_all_code)
{
	return (protection & PROT_WRITE && has_code) || (protection & PROT_EXEC && !is_all_code);
}
