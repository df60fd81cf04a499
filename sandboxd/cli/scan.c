/* detox scan: lists a file's system call sites, as the runtime would find and patch them. */
#include "base/elf/symbols.h"
#include "base/kernel.h"
#include "rewriter/cpu.h"
#include "sandboxd/cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
	const char *patch;
	const char *reason;
} routes[] = {
        [ROUTE_UNPROVEN] = {"trap", "not proven to be code"},
        [ROUTE_NO_ROOM] = {"trap", "no room for a jump"},
        [ROUTE_RESTORER] = {"trap", "signal restorer"},
        [ROUTE_TEXT_RELOCATIONS] = {"trap", "text relocations"},
        [ROUTE_OUT_OF_REACH] = {"trap", "no island in reach"},
        [ROUTE_NO_STACK] = {"trap", "the thread's stack may be gone"},
        [ROUTE_JUMP] = {"jump", NULL},
        [ROUTE_HOP] = {"hop", NULL},
        [ROUTE_PARTIAL] = {"partial", "another way to it traps"},
};

struct scan {
	struct elf_file file;
	bool json;
	size_t found, patched;
};

static const struct cpu *cpu_of(const Elf64_Ehdr *header)
{
	static const struct cpu *const cpus[] = {&cpu_x86_64, &cpu_aarch64, &cpu_riscv64};

	for (size_t i = 0; i < COUNT(cpus); i++)
		if (cpus[i]->elf_machine == header->e_machine)
			return cpus[i];
	return NULL;
}

/*
 * Symbol names come from the file, so they are untrusted. In JSON a byte outside ASCII is written as the code point of
 * the same number.
 */
static void print_escaped(const uint8_t *bytes, size_t length, bool json)
{
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] < ' ' || bytes[i] > '~')
			printf(json ? "\\u%04x" : "\\x%02x", bytes[i]);
		else
			printf("%s%c", bytes[i] == '\\' || (json && bytes[i] == '"') ? "\\" : "", bytes[i]);
	}
}

static void print_site_as_json(const struct scan *scan, uint64_t address, enum site_route route)
{
	struct symbol symbol;

	printf("%s\n  {\"address\": \"0x%" PRIx64 "\", \"patch\": \"%s\"", scan->found ? "," : "", address,
	       routes[route].patch);
	if (routes[route].reason)
		printf(", \"reason\": \"%s\"", routes[route].reason);
	if (symbol_at(&scan->file, address, &symbol)) {
		printf(", \"function\": \"");
		print_escaped(symbol.name.at, symbol.name.left, true);
		printf("\", \"offset\": %" PRIu64, address - symbol.start);
	}
	putchar('}');
}

static void print_site(const struct scan *scan, uint64_t address, enum site_route route)
{
	struct symbol symbol;

	printf("0x%-8" PRIx64 " %-7s ", address, routes[route].patch);
	if (symbol_at(&scan->file, address, &symbol)) {
		print_escaped(symbol.name.at, symbol.name.left, false);
		printf("+0x%" PRIx64, address - symbol.start);
	} else {
		putchar('?');
	}
	if (routes[route].reason)
		printf("  (%s)", routes[route].reason);
	putchar('\n');
}

static bool scan_segment(struct scan *scan, const Elf64_Phdr *segment)
{
	/* Listing the patches writes nothing to the code. A real mapping would include the rest of the last page. */
	size_t end = smaller(align_up(segment->p_offset + segment->p_filesz, SMALLEST_PAGE), scan->file.size);
	struct code code = {&scan->file,
	                    segment->p_offset,
	                    (uint8_t *)scan->file.bytes + segment->p_offset,
	                    end - segment->p_offset,
	                    cpu_of(&scan->file.header),
	                    0};
	struct arena scratch = {.size = rewrite_scratch_size(&code)};
	struct rewrite rewrite;

	scratch.base = malloc(scratch.size);

	bool listed = scratch.base && rewrite_list_patches(&rewrite, &code, &scratch) == 0;

	for (size_t i = 0; listed && i < rewrite.found; i++, scan->found++) {
		const struct site *site = &rewrite.sites[i];

		(scan->json ? print_site_as_json : print_site)(scan, segment->p_vaddr + site->offset, site->route);
		scan->patched += site->route >= ROUTE_JUMP;
	}
	free(scratch.base);
	return listed;
}

static bool lies_within(uint64_t offset, uint64_t size, size_t file_size)
{
	return !size || (offset <= file_size && size <= file_size - offset);
}

/* This function and the next three return a message that says what is wrong, or NULL. */
static const char *check_header(const uint8_t *bytes, size_t size)
{
	Elf64_Ehdr header;

	if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return "not an ELF file";
	if (size > EI_DATA && bytes[EI_CLASS] != ELFCLASS64)
		return "not a 64-bit ELF file";
	if (size < sizeof header)
		return "truncated: the ELF header is cut off";
	memcpy(&header, bytes, sizeof header);
	if (bytes[EI_DATA] != ELFDATA2LSB || !cpu_of(&header))
		return "an ELF file for another CPU than x86-64, AArch64 or RISC-V";
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return "neither a program nor a shared library";
	if (header.e_phentsize != sizeof(Elf64_Phdr))
		return "corrupt: its program headers have the wrong size";
	return NULL;
}

static const char *open_elf(struct elf_file *file, const uint8_t *bytes, size_t size)
{
	const char *fault = check_header(bytes, size);
	Elf64_Phdr segment;

	if (fault)
		return fault;
	if (elf_open(file, bytes, size) < 0)
		return "truncated: the program headers are cut off";
	for (size_t i = 0; elf_segment(file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && !lies_within(segment.p_offset, segment.p_filesz, size))
			return "truncated: a segment is cut off";
	if (!lies_within(file->header.e_shoff, (uint64_t)file->header.e_shnum * file->header.e_shentsize, size))
		return "truncated: the section headers are cut off";
	return NULL;
}

static const char *map_elf(struct elf_file *file, int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	if (!status.st_size)
		return "empty, so not an ELF file";

	void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	return bytes == MAP_FAILED ? strerror(errno) : open_elf(file, bytes, status.st_size);
}

static const char *scan_file(const char *path, bool json)
{
	struct scan scan = {.json = json};
	Elf64_Phdr segment;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return strerror(errno);

	const char *fault = map_elf(&scan.file, fd);

	close(fd);
	if (fault)
		return fault;
	if (json)
		printf("{\"sites\": [");
	for (size_t i = 0; elf_segment(&scan.file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && segment.p_filesz &&
		    !scan_segment(&scan, &segment))
			return strerror(ENOMEM);
	if (json)
		printf("\n], \"found\": %zu, \"patched\": %zu}\n", scan.found, scan.patched);
	return fflush(stdout) != 0 || ferror(stdout) ? "cannot write the list" : NULL;
}

static int scan_command(int argc, char **argv)
{
	const char *path = NULL;
	bool json = false, options_ended = false;

	for (int i = 1; i < argc; i++) {
		if (options_ended || argv[i][0] != '-') {
			if (path)
				return command_misused("scan", "one file at a time");
			path = argv[i];
		} else if (strcmp(argv[i], "--json") == 0) {
			json = true;
		} else if (strcmp(argv[i], "--") == 0) {
			options_ended = true;
		} else {
			return command_misused("scan", "unknown option %s", argv[i]);
		}
	}
	if (!path)
		return command_misused("scan", "no file is named");

	const char *fault = scan_file(path, json);

	if (fault)
		fprintf(stderr, "detox scan: %s: %s\n", path, fault);
	return fault ? EXIT_FINDINGS : 0;
}

COMMAND("scan", "[--json] BINARY", "List the system call sites of a program or library, and how each is patched.",
        scan_command);
