/* Prints what a program is given at its start, without what differs from run to run. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

extern const Elf64_Ehdr __ehdr_start;
extern char _start[], _end[];

static size_t slurp(const char *path, char *bytes, size_t size)
{
	FILE *file = fopen(path, "r");
	size_t length = fread(bytes, 1, size, file);

	fclose(file);
	return length;
}

static void print_file(const char *path)
{
	static char bytes[65536];

	fwrite(bytes, 1, slurp(path, bytes, sizeof bytes), stdout);
	putchar('\n');
}

int main(int argc, char **argv, char **envp)
{
	char kernels[1024];
	size_t count = 0;
	struct sigaction action;
	sigset_t blocked;

	for (int i = 0; i < argc; i++)
		printf("argument %s\n", argv[i]);
	for (; *envp; envp++)
		printf("environment %s\n", *envp);

	const Elf64_auxv_t *auxv = (const Elf64_auxv_t *)(envp + 1);

	for (; auxv[count].a_type; count++)
		printf("auxv %lu\n", auxv[count].a_type);
	slurp("/proc/self/auxv", kernels, sizeof kernels);
	printf("kernel's auxv agrees %d\n", memcmp(kernels, auxv, count * sizeof *auxv) == 0);
	printf("name %s\n", (const char *)getauxval(AT_EXECFN));
	printf("entry %d\n", getauxval(AT_ENTRY) == (unsigned long)_start);
	printf("headers %d %lu\n", getauxval(AT_PHDR) == (unsigned long)&__ehdr_start + __ehdr_start.e_phoff,
	       getauxval(AT_PHNUM));
	printf("loader %d\n", getauxval(AT_BASE) != 0);
	printf("heap follows %d\n", (unsigned long)((char *)sbrk(0) - _end) < 2UL << 30);
	print_file("/proc/self/cmdline");
	print_file("/proc/self/environ");
	print_file("/proc/self/comm");

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int signal = 1; signal < SIGRTMIN - 2; signal++)
		if (sigaction(signal, NULL, &action) == 0)
			printf("signal %d %d %d\n", signal, sigismember(&blocked, signal),
			       action.sa_handler == SIG_IGN);
	for (int fd = 0; fd < 5000; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d\n", fd);
	return 0;
}
