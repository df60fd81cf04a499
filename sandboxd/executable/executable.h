/*
 * Finds what an exec would run, and every reason for which the kernel would refuse it. Once the runtime has been
 * executed in the program's place it is too late to return an errno. The launcher and the runtime share this.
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

struct elf_layout {
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
};

struct executable {
	/* The caller's. */
	const struct task *task;
	const char *name;     /* as a script's interpreter is told it */
	bool name_is_closing; /* the name is a descriptor that the exec closes */
	const char **argv;    /* at least one, with ARGV_SPARE places free before them */
	bool only_checks;     /* AT_EXECVE_CHECK: may this one file be executed, whatever its format? */
	/* An O_PATH descriptor for an interpreter, or a negative errno. A script's is judged as an exec. */
	int (*pin)(struct executable *executable, const char *path, bool is_script);

	/* The outcome. */
	int program, loader;      /* open for reading and close-on-exec, or -1 */
	const char *culprit;      /* the file that `problem` or a failure is about */
	const char *problem;      /* what its errno would not explain, or NULL */
	bool is_detox_limit;      /* the kernel might have run it */
	bool loses_privilege;     /* it is setuid, setgid or has file capabilities */
	bool violates_guard_exec; /* it or its loader has a segment that guard exec refuses */

	char lines[SCRIPT_DEPTH][SCRIPT_LINE];
	char loader_path[PATH_MAX];
};

/* Takes over `pin`, an O_PATH descriptor of the named file. 0, or a negative errno with nothing left open. */
MUST_CHECK int executable_open(struct executable *executable, int pin);
void executable_close(struct executable *executable);

/* Reads and checks an ELF file's headers. NULL, or what is wrong with them. */
const char *elf_layout_read(struct elf_layout *layout, int fd);
/* The first of a type, or NULL. */
const Elf64_Phdr *elf_layout_find(const struct elf_layout *layout, uint32_t type);
