/*
 * Finds what an exec would run, and every reason for which the kernel would refuse it. These checks must come first:
 * once the runtime has been executed instead of the program, it is too late to return an errno. The launcher and the
 * runtime share this code.
 */
#pragma once

#include "base/common.h"
#include "base/kernel.h"
#include "policy/core/task/task.h"

#include <elf.h>
#include <linux/limits.h>

#define MOST_SEGMENTS 128 /* program headers; linkers make about a dozen */

#define EXECUTABLE_LOSES_PRIVILEGE "runs without its setuid, setgid or file capabilities, as in any sandbox"

#define EXECUTABLE_VIOLATES_GUARD_EXEC                                                                                 \
	"has code that is writable or in no file, which guard exec refuses; `include <jit>` allows it"

/* The start of a file, read once. It holds a #! line, or as a rule an ELF file's headers and its loader's path. */
struct file_head {
	int fd;
	uint64_t file_size;
	size_t length;
	char bytes[1024]; /* zeros beyond `length` */
};

struct elf_layout {
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
};

struct executable {
	/* Set by the caller. */
	const struct task *task;
	const char *name;     /* the file's name, as a script's interpreter is given it */
	bool name_is_closing; /* the name is /dev/fd/N, and the exec closes that descriptor */
	const char **argv;    /* at least one argument, with ARGV_SPARE free slots before the first */
	bool only_checks;     /* AT_EXECVE_CHECK: may this one file be executed, whatever its format? */
	/*
	 * Gives an O_PATH descriptor for a script's interpreter or a dynamic loader, or a negative errno. A script's
	 * interpreter is judged as an exec.
	 */
	int (*pin)(struct executable *executable, const char *path, bool is_script);

	/* Set by executable_open(). */
	int program, loader;      /* open for reading and close-on-exec, or -1 */
	const char *culprit;      /* the file that `problem` or a failure is about */
	const char *problem;      /* a message for a failure that its errno would not explain, or NULL */
	bool is_detox_limit;      /* the failure is detox's: without it, the kernel might have run the file */
	bool loses_privilege;     /* it is setuid, setgid or has file capabilities */
	bool violates_guard_exec; /* it or its loader has code that is writable or in no file */

	char lines[SCRIPT_DEPTH][SCRIPT_LINE];
	char loader_path[PATH_MAX];
};

/* Takes over `pin`, an O_PATH descriptor of the named file. 0, or a negative errno with nothing left open. */
MUST_CHECK int executable_open(struct executable *executable, int pin);
void executable_close(struct executable *executable);

void file_head_read(struct file_head *head, int fd, uint64_t file_size);
/* Reads and checks an ELF file's headers. Returns NULL, or a message that says what is wrong with them. */
const char *elf_layout_read(struct elf_layout *layout, const struct file_head *head);
/* The first program header of this type, or NULL. */
const Elf64_Phdr *elf_layout_find(const struct elf_layout *layout, uint32_t type);
