#include "sandboxd/executable/executable.h"

#include "base/descriptor_limit.h"
#include "base/kernel.h"
#include "base/raw.h"
#include "base_arch.h"
#include "policy/core/paths/naming.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADDRESS_LIMIT (1UL << 47)

static const char *check_segment(const Elf64_Phdr *segment, uint64_t file_size)
{
	if (segment->p_filesz && (segment->p_offset > file_size || segment->p_filesz > file_size - segment->p_offset))
		return "the ELF file is truncated: a segment lies beyond its end";
	if (segment->p_filesz > segment->p_memsz || segment->p_vaddr >= ADDRESS_LIMIT ||
	    segment->p_memsz >= ADDRESS_LIMIT - segment->p_vaddr ||
	    (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % SMALLEST_PAGE))
		return "the ELF file has a segment that cannot be mapped";
	return NULL;
}

void file_head_read(struct file_head *head, int fd, uint64_t file_size)
{
	long length = RAW(pread64, fd, head->bytes, sizeof head->bytes, 0);

	head->fd = fd;
	head->file_size = file_size;
	head->length = length < 0 ? 0 : (size_t)length;
	memset(head->bytes + head->length, 0, sizeof head->bytes - head->length);
}

/* False if the file lacks any of these bytes. */
static bool read_exactly(const struct file_head *head, void *to, size_t size, uint64_t offset)
{
	if (offset > head->length || size > head->length - offset)
		return RAW(pread64, head->fd, to, size, offset) == (long)size;
	memcpy(to, head->bytes + offset, size);
	return true;
}

const char *elf_layout_read(struct elf_layout *layout, const struct file_head *head)
{
	Elf64_Ehdr *header = memcpy(&layout->header, head->bytes, sizeof *header);
	size_t length = head->length;

	if (length < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return "neither an ELF file nor a #! script (binfmt_misc formats cannot be sandboxed)";
	if (length > EI_CLASS && header->e_ident[EI_CLASS] == ELFCLASS32)
		return "a 32-bit program cannot be sandboxed";
	if (length < sizeof *header)
		return "the ELF file is truncated: its header is incomplete";
	if (header->e_machine != CPU_ELF_MACHINE)
		return "the ELF file is for another CPU than " CPU_NAME;
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return "the ELF file is not a program";
	if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > MOST_SEGMENTS)
		return "the ELF file's program headers are malformed";
	if (!read_exactly(head, layout->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff))
		return "the ELF file is truncated: its program headers are incomplete";

	const char *problem = elf_layout_find(layout, PT_LOAD) ? NULL : "the ELF file has nothing to load";

	for (unsigned i = 0; i < header->e_phnum && !problem; i++)
		if (layout->segments[i].p_type == PT_LOAD)
			problem = check_segment(&layout->segments[i], head->file_size);
	return problem;
}

const Elf64_Phdr *elf_layout_find(const struct elf_layout *layout, uint32_t type)
{
	for (unsigned i = 0; i < layout->header.e_phnum; i++)
		if (layout->segments[i].p_type == type)
			return &layout->segments[i];
	return NULL;
}

/*
 * Asks the kernel whether the file may be executed, which also covers noexec mounts. An outer seccomp filter may refuse
 * faccessat2. The older faccessat checks for the real user, so it serves only while that is the effective user.
 */
static long check_permission(const struct task *task, int pin)
{
	long error = RAW(faccessat2, pin, "", X_OK, AT_EACCESS | AT_EMPTY_PATH);
	struct proc_link link;

	if (error != -ENOSYS && error != -EPERM)
		return error;
	if (task->ids_differ(task))
		return -EACCES;
	proc_link_to(task, &link, pin);
	return RAW(faccessat, link.directory, link.name, X_OK);
}

/*
 * Only an exec is told that Landlock or another security module refuses the file, or that it is open for writing. Since
 * Linux 6.8 the kernel opens the file before it reads the arguments, so an exec with a bad argv pointer gets those
 * answers and runs nothing.
 */
static long check_with_kernel(int pin)
{
	long error = RAW(execveat, pin, "", -1L, NULL, AT_EMPTY_PATH);

	return error == -EACCES || error == -ETXTBSY ? error : 0;
}

/* `error` is the kernel's objection to executing the file. */
static int open_for_reading(const struct task *task, int pin, long error)
{
	int fd = error ? (int)error : open_again(task, pin, O_RDONLY | O_CLOEXEC);

	return fd == -EACCES && task->ask_for_code ? task->ask_for_code(task, pin, true) : fd;
}

/* Turns a pin into a descriptor to read, if the file may be executed. */
static int open_pinned(struct executable *executable, int pin_or_error, struct stat *status)
{
	CLEANUP(raw_close) int pin = pin_or_error;
	long error = pin < 0 ? pin : RAW(fstat, pin, status);

	if (error)
		return (int)error;
	if (!S_ISREG(status->st_mode))
		return S_ISLNK(status->st_mode) ? -ELOOP : -EACCES;
	error = check_permission(executable->task, pin);
	if (error)
		return (int)error;
	error = check_with_kernel(pin);

	int fd = open_for_reading(executable->task, pin, error);
	struct rlimit limit;

	if (fd == -EMFILE && descriptor_limit_lift(&limit)) {
		fd = open_for_reading(executable->task, pin, error);
		descriptor_limit_restore(&limit);
	}
	if (fd == -EACCES && !error) {
		executable->problem = "it cannot be read, and detox must read a program to load it";
		executable->is_detox_limit = true;
	}
	return fd;
}

static bool would_gain_privilege(int fd, const struct stat *status)
{
	if (status->st_mode & S_ISUID && status->st_uid != (uid_t)RAW(geteuid))
		return true;
	if (status->st_mode & S_ISGID && status->st_mode & S_IXGRP && status->st_gid != (gid_t)RAW(getegid))
		return true;
	return RAW(fgetxattr, fd, "security.capability", NULL, 0) > 0 && RAW(geteuid) != 0;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Splits a #! line in place, by the kernel's rules. NULL if it names nothing, or a name that may have been cut off. */
static const char *split_script_line(char line[SCRIPT_LINE], const char **argument)
{
	char *newline = memchr(line, '\n', SCRIPT_LINE);
	char *end = newline ? newline : line + SCRIPT_LINE - 1;
	char *name = line + 2, *rest;

	while (name < end && is_blank(*name))
		name++;
	for (rest = name; rest < end && *rest && !is_blank(*rest);)
		rest++;
	if (rest == name || (!newline && *rest && !is_blank(*rest)))
		return NULL;
	while (is_blank(end[-1]))
		end--;
	*end = '\0';
	*argument = NULL;
	if (*rest) {
		for (*rest++ = '\0'; is_blank(*rest);)
			rest++;
		*argument = rest;
	}
	return name;
}

/* Moves on from a script to its interpreter. */
static int follow_script(struct executable *executable, char line[SCRIPT_LINE])
{
	const char *argument;
	const char *interpreter = split_script_line(line, &argument);

	if (!interpreter) {
		executable->problem = "its #! line names no interpreter";
		return -ENOEXEC;
	}
	if (executable->name_is_closing)
		return -ENOENT;
	executable->argv[0] = executable->culprit;
	if (argument)
		*--executable->argv = argument;
	*--executable->argv = interpreter;
	executable->culprit = interpreter;
	return executable->pin(executable, interpreter, true);
}

static void check_guard_exec(struct executable *executable, const struct elf_layout *layout)
{
	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->header.e_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    (segment->p_flags & PF_W || segment->p_memsz > segment->p_filesz))
			executable->violates_guard_exec = true;
}

static int open_loader(struct executable *executable, struct elf_layout *layout, struct file_head *head)
{
	const Elf64_Phdr *segment = elf_layout_find(layout, PT_INTERP);
	char *path = executable->loader_path;
	struct stat status = {0};

	if (!segment)
		return 0;
	if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX ||
	    !read_exactly(head, path, segment->p_filesz, segment->p_offset) || path[segment->p_filesz - 1]) {
		executable->problem = "the ELF file's interpreter path is malformed";
		return -ENOEXEC;
	}
	executable->culprit = path;
	executable->loader = open_pinned(executable, executable->pin(executable, path, false), &status);
	if (executable->loader < 0)
		return executable->loader;
	file_head_read(head, executable->loader, (uint64_t)status.st_size);
	executable->problem = elf_layout_read(layout, head);
	if (executable->problem)
		return -ELIBBAD;
	check_guard_exec(executable, layout);
	return 0;
}

static int open_elf(struct executable *executable, struct file_head *head, const struct stat *status)
{
	struct elf_layout layout;

	executable->problem = elf_layout_read(&layout, head);
	if (executable->problem) {
		executable->is_detox_limit =
		        layout.header.e_ident[EI_CLASS] == ELFCLASS32 ||
		        (layout.header.e_ident[EI_CLASS] == ELFCLASS64 && layout.header.e_machine != CPU_ELF_MACHINE);
		/* After ENOEXEC, a shell would read the program as a script. */
		return executable->is_detox_limit ? -ELIBBAD : -ENOEXEC;
	}
	executable->loses_privilege = would_gain_privilege(executable->program, status);
	check_guard_exec(executable, &layout);
	return open_loader(executable, &layout, head);
}

static int open_chain(struct executable *executable, int pin)
{
	for (unsigned depth = 0;; depth++) {
		struct file_head head;
		struct stat status = {0};

		executable->program = open_pinned(executable, pin, &status);
		/* AT_EXECVE_CHECK needs no permission to read the file. */
		if (executable->only_checks && (executable->program >= 0 || executable->is_detox_limit))
			return 0;
		if (executable->program < 0)
			return executable->program;
		file_head_read(&head, executable->program, (uint64_t)status.st_size);
		if (head.bytes[0] != '#' || head.bytes[1] != '!')
			return open_elf(executable, &head, &status);
		if (depth == SCRIPT_DEPTH)
			return -ELOOP;
		executable_close(executable);
		pin = follow_script(executable, memcpy(executable->lines[depth], head.bytes, SCRIPT_LINE));
	}
}

int executable_open(struct executable *executable, int pin)
{
	executable->program = executable->loader = -1;
	executable->culprit = executable->name;
	executable->problem = NULL;
	executable->is_detox_limit = executable->loses_privilege = executable->violates_guard_exec = false;

	int error = open_chain(executable, pin);

	if (error)
		executable_close(executable);
	return error;
}

void executable_close(struct executable *executable)
{
	raw_close(&executable->program);
	raw_close(&executable->loader);
	executable->program = executable->loader = -1;
}
