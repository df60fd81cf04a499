/* Rare things that programs do to their own signals, memory and descriptors. Each case prints what came of it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long signals;

static void show(const char *what, long result)
{
	printf("%s %s\n", what, result == -1 ? strerrorname_np(errno) : "done");
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
	sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}

static void count(int signal, siginfo_t *info, void *context)
{
	signals += signal && info && context;
}

static void lock_memory(void)
{
	show("mlockall", mlockall(MCL_CURRENT));
}

static void forbid_exec(void)
{
	struct landlock_ruleset_attr rights = {LANDLOCK_ACCESS_FS_EXECUTE};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	syscall(SYS_landlock_restrict_self, syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0), 0);
	show("exec", execl("/bin/echo", "echo", "executed", NULL));
}

/* No descriptor that looks closed can be sent or taken. */
static void pass_hidden_descriptors(void)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct mmsghdr message = {{NULL, 0, &(struct iovec){control, 1}, 1, control, sizeof control, 0}, 0};
	int pair[2], passed = 0, self = (int)syscall(SYS_pidfd_open, getpid(), 0);

	socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
	*(struct cmsghdr *)control = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
	for (int fd = 0; fd < 4200; fd++) {
		memcpy(control + CMSG_LEN(0), &fd, sizeof fd);
		if (fd == 0 || fcntl(fd, F_GETFD) < 0)
			passed += (sendmsg(pair[0], &message.msg_hdr, 0) == 1) +
			          (sendmmsg(pair[0], &message, 1, 0) == 1) +
			          (fd && syscall(SYS_pidfd_getfd, self, fd, 0) >= 0);
	}
	printf("passed %d, length %u\n", passed, message.msg_len);
}

static void end_quietly(int signal, siginfo_t *info, void *context)
{
	dprintf(STDOUT_FILENO, "second handler: %d at %p\n", signal, context ? info->si_addr : NULL);
	_exit(0);
}

static void pass_fault_on(int signal, siginfo_t *info, void *context)
{
	(void)context;
	handle(signal, end_quietly);
	syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info);
	dprintf(STDOUT_FILENO, "first handler returns\n");
}

static void raise_fault_again(void)
{
	handle(SIGSEGV, pass_fault_on);
	*(volatile int *)(size_t)getpagesize() = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void *call_for_ever(void *unused)
{
	for (;;)
		syscall(SYS_getppid);
	return unused;
}

static void send_sigbus(void)
{
	pthread_t thread;

	handle(SIGBUS, count);
	pthread_create(&thread, NULL, call_for_ever, NULL);
	for (long sent = 0; sent < 300; sent++)
		for (pthread_kill(thread, SIGBUS); signals <= sent;)
			usleep(10);
	printf("received %ld\n", signals);
}

static void open_under_a_fast_timer(void)
{
	char path[3000] = "deep";

	for (size_t length = 4; length < sizeof path - 3; length += 2) {
		mkdir(path, 0700);
		memcpy(path + length, "/d", 3);
	}
	mkdir(path, 0700);
	(void)!symlink("deep", "link");
	strncpy(path, "link", 4);
	handle(SIGALRM, count);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500L * SLOWDOWN}, {0, 500L * SLOWDOWN}}, NULL);
	for (int i = 0; i < 5; i++)
		show("open", open(path, O_RDONLY));
}

static void reserve_terabytes(void)
{
	size_t size = 48UL << 40, page = (size_t)getpagesize();
	char *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	show("mmap", (long)start);
	show("mprotect", mprotect(start + size - page, page, PROT_READ));
	show("munmap", munmap(start, size));
}

static int unmap_for_ever(void *address)
{
	for (;;)
		munmap(address, 1);
	return 0;
}

static void kill_children_that_share_memory(void)
{
	static _Alignas(16) char stack[65536];
	void *hole = (void *)(1UL << 36);

	for (int i = 0; i < 200; i++) {
		int child = clone(unmap_for_ever, stack + sizeof stack, CLONE_VM | SIGCHLD, hole);

		usleep(300);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	show("munmap", munmap(hole, 1));
}

/* As a program does to put its code on huge pages. Linked statically, it moves the C library's too. */
static void move_text(void)
{
	extern char __executable_start[], etext[];
	size_t page = (size_t)getpagesize();
	char *start = (char *)((size_t)__executable_start & -page);
	size_t size = ((size_t)(etext - start) + page - 1) & -page;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(memcpy(copy, start, size), size, PROT_READ | PROT_EXEC);
	show("mremap", (long)mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start));
	show("mprotect", mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC));
}

/* On some CPUs the kernel keeps its codes for an interrupted call in the register of the first argument. */
static void pass_restart_codes(void)
{
	for (long code = -516; code <= -512; code++) {
		syscall(SYS_umask, 022);

		long before = syscall(SYS_umask, code);

		printf("%lo %lo\n", before, syscall(SYS_umask, 0));
	}
}

static void leave_code_out_of_a_child(void)
{
	char *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/bin/true", O_RDONLY), 0);

	show("madvise", madvise(code, 1, MADV_DONTFORK));
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                                     \
	{                                                                                                              \
#name, name                                                                                            \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
	        CASE(lock_memory),
	        CASE(forbid_exec),
	        CASE(pass_hidden_descriptors),
	        CASE(raise_fault_again),
	        CASE(send_sigbus),
	        CASE(open_under_a_fast_timer),
	        CASE(reserve_terabytes),
	        CASE(kill_children_that_share_memory),
	        CASE(move_text),
	        CASE(pass_restart_codes),
	        CASE(leave_code_out_of_a_child),
	};

	setbuf(stdout, NULL);
	for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
		if (strcmp(argv[1], cases[i].name) == 0)
			cases[i].run();
	return 0;
}
