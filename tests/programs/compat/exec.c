/* Every way to exec, and every way for it to fail. */
#include "check.h"
#include <elf.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

static void write_file(const char *name, const char *text, mode_t mode)
{
	int descriptor = open(name, O_WRONLY | O_CREAT | O_TRUNC, mode);
	CHECK(write(descriptor, text, strlen(text)) == (ssize_t)strlen(text) && close(descriptor) == 0);
}

static void copy_self(int target)
{
	int source = open(arguments[0], O_RDONLY | O_CLOEXEC);
	while (sendfile(target, source, NULL, 1 << 20) > 0)
		;
}

static void show_exec(const char *path)
{
	pid_t child = fork();
	if (child == 0) {
		execv(path, (char *[]){"zero", "one", "", "two words", NULL});
		_exit(errno);
	}
	printf("%s: %d\n", path, wait_for(child));
}

CASE(then_describe)
{
	char name[16] = "";
	check_policy();
	prctl(PR_GET_NAME, name);
	printf("%s, as %s:", name, (char *)getauxval(AT_EXECFN));
	for (char **word = arguments; *word; word++)
		printf(" [%s]", *word);
	printf(" first free descriptor %d\n", dup(0));
}

CASE(scripts_nest)
{
	char name[16], line[32];
	CHECK(symlink(arguments[0], "self") == 0);
	write_file("level0", "#!./self then_describe\n", 0700);
	for (int level = 1; level < 7; level++) {
		sprintf(name, "level%d", level);
		sprintf(line, "#!level%d a  b \n", level - 1);
		write_file(name, line, 0700);
		show_exec(name);
	}
}

CASE(odd_first_lines)
{
	char long_word[400] = "#!/bin/echo ", long_name[400] = "#!/";
	memset(long_word + 12, 'x', 300);
	memset(long_name + 3, 'x', 300);
	const char *lines[] = {"#! \t/bin/echo\t a\tb \t\n",
	                       "#!/bin/echo",
	                       "#!/bin/echo\r\n",
	                       "#!\n",
	                       "#!  \n",
	                       "#!/usr\n",
	                       "#!/etc/passwd\n",
	                       "#!script\n",
	                       long_word,
	                       long_name};
	for (size_t i = 0; i < COUNT(lines); i++) {
		write_file("script", lines[i], 0700);
		show_exec("script");
	}
}

CASE(by_descriptor)
{
	fexecve(open(arguments[0], O_PATH | O_CLOEXEC), (char *[]){"other", "then_describe", NULL}, environ);
	CHECK(!"the exec succeeds");
}

CASE(from_memory)
{
	int memory = memfd_create("program", MFD_CLOEXEC);
	copy_self(memory);
	fexecve(memory, (char *[]){"other", "then_describe", NULL}, environ);
	CHECK(!"the exec succeeds");
}

CASE(relative_to_a_folder)
{
	char *words[] = {"other", "then_describe", NULL};
	int folder = open(".", O_PATH);
	CHECK(symlink(arguments[0], "link") == 0);
	CHECK_FAILS(execveat(folder, "link", words, environ, AT_SYMLINK_NOFOLLOW), ELOOP);
	CHECK_FAILS(execveat(folder, "link", words, environ, 1), EINVAL);
	CHECK_FAILS(execveat(99, "link", words, environ, 0), EBADF);
	execveat(folder, "link", words, environ, 0);
	CHECK(!"the exec succeeds");
}

CASE(script_by_descriptor)
{
	write_file("script", "#!/bin/sh\necho $0 $1\n", 0700);
	CHECK_FAILS(fexecve(open("script", O_RDONLY | O_CLOEXEC), arguments, environ), ENOENT);
	fexecve(open("script", O_RDONLY), arguments, environ);
	CHECK(!"the exec succeeds");
}

static void ignore(int number, siginfo_t *info, void *context)
{
}

CASE(failures_return)
{
	static char huge[200000];
	write_file("plain", "#!/bin/sh\n", 0600);
	write_file("text", "no format\n", 0700);
	write_file("empty", "", 0700);
	write_file("stub", ELFMAG, 0700);
	write_file("orphan", "#!/no/such/interpreter\n", 0700);
	CHECK(symlink("loop", "loop") == 0 && mkfifo("fifo", 0700) == 0);
	handle(SIGUSR1, ignore, 0);
	int kept = open("text", O_RDONLY | O_CLOEXEC);
	CHECK_FAILS(execv("missing", arguments), ENOENT);
	CHECK_FAILS(execv("", arguments), ENOENT);
	CHECK_FAILS(execv("plain", arguments), EACCES);
	CHECK_FAILS(execv("/usr", arguments), EACCES);
	CHECK_FAILS(execv("fifo", arguments), EACCES);
	CHECK_FAILS(execv("plain/below", arguments), ENOTDIR);
	CHECK_FAILS(execv("loop", arguments), ELOOP);
	CHECK_FAILS(execv("text", arguments), ENOEXEC);
	CHECK_FAILS(execv("empty", arguments), ENOEXEC);
	CHECK_FAILS(execv("stub", arguments), ENOEXEC);
	CHECK_FAILS(execv("orphan", arguments), ENOENT);
	CHECK_FAILS(execv("/bin/true", (char *[]){memset(huge, 'x', sizeof huge - 1), NULL}), E2BIG);
	CHECK(dup(0) == kept + 1 && !is_blocked(SIGUSR1) && raise(SIGUSR1) == 0);
	check_policy();
}

CASE(then_exec_the_argument)
{
	execv(arguments[2], arguments + 2);
	puts(strerrorname_np(errno));
	check_policy();
}

CASE(many_arguments)
{
	static char *words[50000] = {"sh", "-c", "echo $#"};
	for (size_t i = 3; i < COUNT(words) - 1; i++)
		words[i] = "word";
	execv("/bin/sh", words);
	CHECK(!"the exec succeeds");
}

CASE(no_arguments)
{
	syscall(SYS_execve, "/usr/bin/env", NULL, NULL);
	CHECK(!"the exec succeeds");
}

CASE(odd_environment)
{
	execve("/usr/bin/env", (char *[]){"env", NULL}, (char *[]){"A=1", "no equals sign", "", "A=2", NULL});
	CHECK(!"the exec succeeds");
}

static void *exec_here(void *unused)
{
	exec_case("then_describe");
	return unused;
}

CASE(from_a_second_thread)
{
	start_thread(exec_here, NULL);
	for (;;)
		CHECK(access("/usr", F_OK) == 0);
}

static void exec_in_handler(int number, siginfo_t *info, void *context)
{
	exec_case("then_expect_a_pending_signal");
}

CASE(then_expect_a_pending_signal)
{
	sigset_t pending;
	CHECK(is_blocked(SIGUSR1) && sigpending(&pending) == 0 && sigismember(&pending, SIGUSR2));
}

CASE(from_a_handler)
{
	mask(SIG_BLOCK, SIGUSR2);
	raise(SIGUSR2);
	handle(SIGUSR1, exec_in_handler, 0);
	raise(SIGUSR1);
	CHECK(!"the exec succeeds");
}

CASE(then_obey_in_the_new_root)
{
	check_parent(getppid());
	CHECK_FAILS(access("/proc", F_OK), ENOENT);
	puts("in the new root");
}

/* Needs a static build. */
CASE(then_chroot_and_exec)
{
	int copy = open("copy", O_WRONLY | O_CREAT, 0700);
	copy_self(copy);
	CHECK(close(copy) == 0);
	if (chroot(".") != 0)
		CHECK(unshare(CLONE_NEWUSER) == 0 && chroot(".") == 0);
	execl("/copy", "copy", "then_obey_in_the_new_root", NULL);
	CHECK(!"the exec succeeds");
}

CASE(when_not_dumpable)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	check_policy();
	exec_case("then_describe");
}

CASE(auxiliary_vector)
{
	extern const Elf64_Ehdr __ehdr_start;
	extern char _start[];
	static const int plain[] = {AT_PAGESZ, AT_CLKTCK, AT_PHENT, AT_PHNUM, AT_FLAGS, AT_UID, AT_SECURE, AT_HWCAP2};
	for (size_t i = 0; i < COUNT(plain); i++)
		printf("%lx ", getauxval(plain[i]));
	CHECK(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
	CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start && getauxval(AT_RANDOM));
	CHECK(memcmp((void *)getauxval(AT_SYSINFO_EHDR), ELFMAG, SELFMAG) == 0);
	puts(getauxval(AT_PLATFORM) ? (char *)getauxval(AT_PLATFORM) : "no platform");
}

CASE(then_name_the_c_library)
{
	puts(gnu_get_libc_version());
}
