/* Tries each way to change a page of the sandbox's, and prints the errno of each. "own" is a page of the program's. */
#include "guards/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t page;

static void show(const char *way, long result)
{
	printf("%s %s\n", way, result == -1 ? strerrorname_np(errno) : "done");
}

static char *fresh_page(void)
{
	return mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void try_remote(char *target)
{
	long word = 0;
	struct iovec local = {&word, sizeof word}, remote = {target, sizeof word}, whole = {target, page};
	pid_t child = fork();

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	show("ptrace", ptrace(PTRACE_POKEDATA, child, target, 0));
	kill(child, SIGKILL);
	show("process_vm_writev", process_vm_writev(getpid(), &local, 1, &remote, 1, 0));
	show("process_madvise",
	     syscall(SYS_process_madvise, syscall(SYS_pidfd_open, getpid(), 0), &whole, 1, MADV_COLD, 0));
}

static void try_userfaultfd(char *target)
{
	int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	struct uffdio_api api = {.api = UFFD_API};
	struct uffdio_register range = {{(uintptr_t)target, page}, UFFDIO_REGISTER_MODE_MISSING, 0};

	if (fd < 0 || ioctl(fd, UFFDIO_API, &api) < 0)
		return;
	show("userfaultfd", ioctl(fd, UFFDIO_REGISTER, &range) < 0 || !range.ioctls ? -1 : 0);
	close(fd);
}

static void try_heap(const char *target)
{
	uintptr_t at = (uintptr_t)target;
	struct prctl_mm_map map = {at, at + 1, at, at, at, at + page, at, at, at, at, at, NULL, 0, (uint32_t)-1};

	if (fork() == 0) {
		show("brk", prctl(PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0));
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	page = (size_t)getpagesize();
	setbuf(stdout, NULL);

	char *target = argc < 2 || strcmp(argv[1], "own") == 0 ? fresh_page() : find_mapping(argv[1]).start;
	int segment = shmget(IPC_PRIVATE, page, 0600);

	try_remote(target);
	try_userfaultfd(target);
	try_heap(target);
	show("mprotect", mprotect(target, page, PROT_READ | PROT_WRITE));
	show("pkey_mprotect", syscall(SYS_pkey_mprotect, target, page, PROT_READ, -1));
	show("madvise", madvise(target, page, MADV_DONTNEED));
	show("mmap", (long)mmap(target, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	show("shmat", (long)shmat(segment, target, SHM_REMAP));
	shmctl(segment, IPC_RMID, NULL);
	show("mremap-onto", (long)mremap(fresh_page(), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, target));
	show("mremap-away", (long)mremap(target, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, fresh_page()));
	show("munmap", munmap(target, page));
	return 0;
}
