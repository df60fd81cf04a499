/* The directories that the dynamic loader may read under the base: the system's, and those that the program names. */
#include "policy/describe/call.h"
#include "policy/tools/compile/compiler.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#define DIRECTORY_LIMIT 256
#define CONFIGURATION_DEPTH 4

struct directories {
	struct workspace *workspace;
	const char *names[DIRECTORY_LIMIT];
	unsigned count;
};

static void add_directory(struct directories *directories, const char *name)
{
	if (name[0] != '/' || strlen(name) >= PATH_MAX - 2 || directories->count == DIRECTORY_LIMIT)
		return;
	for (unsigned i = 0; i < directories->count; i++)
		if (strcmp(directories->names[i], name) == 0)
			return;
	directories->names[directories->count++] = workspace_copy(directories->workspace, name, strlen(name));
}

static void read_configuration(struct directories *directories, const char *file, unsigned depth);

static void read_matching(struct directories *directories, const char *pattern, unsigned depth)
{
	glob_t files;

	if (pattern[0] != '/')
		pattern = workspace_format(directories->workspace, "/etc/%s", pattern);
	if (depth > CONFIGURATION_DEPTH || glob(pattern, GLOB_NOSORT, NULL, &files) != 0)
		return;
	for (size_t i = 0; i < files.gl_pathc; i++)
		read_configuration(directories, files.gl_pathv[i], depth);
	globfree(&files);
}

/* The format of ld.so.conf: directories, comments, and `include PATTERN`. */
static void read_configuration(struct directories *directories, const char *file, unsigned depth)
{
	char text[16384], *lines = text;
	int fd = open(file, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);

	if (fd >= 0)
		close(fd);
	/* A line that is cut short could name a wider directory. */
	if (length == sizeof text - 1)
		while (length > 0 && text[length - 1] != '\n')
			length--;
	text[length > 0 ? length : 0] = '\0';

	for (char *line; (line = strsep(&lines, "\n"));) {
		bool includes = false;

		line = strsep(&line, "#");
		for (char *word; (word = strsep(&line, " \t:,"));)
			if (includes && *word)
				read_matching(directories, word, depth + 1);
			else if (strcmp(word, "include") == 0)
				includes = true;
			else
				add_directory(directories, word);
	}
}

static void add_search_path(struct directories *directories, const char *program, const char *search_path)
{
	char *rest = workspace_copy(directories->workspace, search_path, strlen(search_path));
	const char *slash = strrchr(program, '/');

	for (const char *entry; (entry = strsep(&rest, ":"));) {
		size_t origin = strncmp(entry, "$ORIGIN", 7) == 0 ? 7 : strncmp(entry, "${ORIGIN}", 9) == 0 ? 9 : 0;

		if (origin && slash)
			entry = workspace_format(directories->workspace, "%.*s/%s", (int)(slash - program), program,
			                         entry + origin + (entry[origin] == '/'));
		add_directory(directories, entry);
	}
}

/* The bytes at a link-time address. Section headers may have been stripped, so this goes by the segments. */
static Elf_Data *data_at(Elf *elf, uint32_t type, uint64_t address, Elf_Type format)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t skip = type == PT_LOAD ? address - segment.p_vaddr : 0;

		if (segment.p_type == type && skip < segment.p_filesz)
			return elf_getdata_rawchunk(elf, segment.p_offset + skip, segment.p_filesz - skip, format);
	}
	return NULL;
}

static void read_dynamic_section(struct directories *directories, Elf *elf, const char *program)
{
	Elf_Data *dynamic = data_at(elf, PT_DYNAMIC, 0, ELF_T_DYN), *strings = NULL;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL && !strings; i++)
		if (entry.d_tag == DT_STRTAB)
			strings = data_at(elf, PT_LOAD, entry.d_un.d_ptr, ELF_T_BYTE);
	for (int i = 0; strings && gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		/* A needed library counts only if it is named by its path. */
		if ((entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH && entry.d_tag != DT_NEEDED) ||
		    entry.d_un.d_val >= strings->d_size)
			continue;
		const char *string = (const char *)strings->d_buf + entry.d_un.d_val;
		if (memchr(string, '\0', strings->d_size - entry.d_un.d_val))
			add_search_path(directories, program, string);
	}
}

static void read_program(struct directories *directories, const char *program)
{
	int fd = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf)
		read_dynamic_section(directories, elf, program);
	elf_end(elf);
	close(fd);
}

const char *library_rule(struct compiler *compiler)
{
	static const char *const standard[] = {"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"};
	struct directories directories = {.workspace = &compiler->workspace};
	size_t size = 64;

	for (size_t i = 0; i < COUNT(standard); i++)
		add_directory(&directories, standard[i]);
	read_configuration(&directories, "/etc/ld.so.conf", 0);
	if (compiler->input->program)
		read_program(&directories, compiler->input->program);

	for (unsigned i = 0; i < directories.count; i++)
		size += 4 * strlen(directories.names[i]) + 8;
	struct text text = text_over(workspace_take(&compiler->workspace, size), size);
	for (unsigned i = 0; i < directories.count; i++) {
		text_string(&text, i ? ", " : "@path-read(");
		text_char(&text, '"');
		print_literal(&text, directories.names[i], strlen(directories.names[i]));
		text_string(&text, "/*\"");
	}
	text_string(&text, ") at loader:allow");
	return text.bytes;
}
