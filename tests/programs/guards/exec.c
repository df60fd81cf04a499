/* Tries each way to get code of its own making, and prints the errno of each. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

static void show(const char *way, long result)
{
	printf("%s %s\n", way, result == -1 ? strerrorname_np(errno) : "done");
}

static void try_memfd(size_t page)
{
	char *const argv[] = {"true", NULL};
	int memory = memfd_create("code", 0);
	int status;

	sendfile(memory, open("/bin/true", O_RDONLY), NULL, 1 << 24);
	show("memfd", (long)mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, memory, 0));
	if (fork() == 0) {
		fexecve(memory, argv, argv + 1);
		_exit(errno);
	}
	wait(&status);
	errno = WEXITSTATUS(status);
	show("memfd-exec", status ? -1 : 0);
}

int main(int argc, char **argv)
{
	size_t page = (size_t)getpagesize();
	int file = open(argv[argc - 1], O_RDONLY), segment = shmget(IPC_PRIVATE, page, 0700);
	char *data = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *file_data = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
	char *code = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

	setbuf(stdout, NULL);
	if (code == MAP_FAILED || mprotect(code, page, PROT_READ) < 0 ||
	    mprotect(code, page, PROT_READ | PROT_EXEC) < 0)
		return 1;
	show("anonymous", (long)mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	show("writable", (long)mmap(NULL, page, PROT_WRITE | PROT_EXEC, MAP_PRIVATE, file, 0));
	show("zero", (long)mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/dev/zero", O_RDONLY), 0));
	show("data-to-code", mprotect(data, page, PROT_READ | PROT_EXEC));
	show("file-data-to-code", mprotect(file_data, page, PROT_READ | PROT_EXEC));
	show("code-to-data", mprotect(code, page, PROT_READ | PROT_WRITE));
	show("stack", mprotect((void *)((uintptr_t)&page & -page), page, PROT_READ | PROT_WRITE | PROT_EXEC));
	show("shared", (long)shmat(segment, NULL, SHM_EXEC));
	shmctl(segment, IPC_RMID, NULL);
	try_memfd(page);
	show("personality", personality(READ_IMPLIES_EXEC));
	return 0;
}
