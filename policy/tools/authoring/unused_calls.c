/*
 * Lists the sensitive calls that a program could make and did not, for a person to review. A program could make a call
 * if it imports a function for it, or has a system call site in a function of that name.
 */
#include "base/elf/symbols.h"
#include "policy/tools/authoring/draft_steps.h"
#include "policy/tools/authoring/program_file.h"
#include "policy/tools/tables/names.h"

#include <stdio.h>

/* clang-format off */
static const struct {
	uint16_t operation;
	const char *functions; /* each between spaces */
} sensitive[] = {
	{OP_execve, " execve execveat fexecve execv execvp execvpe execl execle execlp posix_spawn posix_spawnp system popen "},
	{OP_clone, " fork vfork daemon "},
	{OP_connect, " connect "},
	{OP_bind, " bind "},
	{OP_kill, " kill killpg "},
	{OP_setuid, " setuid "},
	{OP_setresuid, " seteuid setresuid "},
	{OP_chown, " chown lchown fchownat "},
	{OP_chroot, " chroot "},
	{OP_mknod, " mknod mknodat "},
	{OP_mount, " mount fsmount move_mount "},
	{OP_unshare, " unshare "},
	{OP_setns, " setns "},
	{OP_ptrace, " ptrace "},
	{OP_process_vm_writev, " process_vm_writev "},
	{OP_init_module, " init_module finit_module "},
	{OP_settimeofday, " settimeofday clock_settime "},
	{OP_reboot, " reboot "},
};
/* clang-format on */

struct findings {
	struct elf_file file;
	bool could_make[COUNT(sensitive)];
	bool makes_any; /* through syscall(), or at a site whose function has no name of a call */
};

/* Returns whether the name is that of a call. The C library's own names for its functions start with underscores. */
static bool note_function(struct findings *findings, struct cursor name)
{
	char word[64];
	const char *start = (const char *)name.at;
	size_t length = name.failed ? 0 : strnlen(start, name.left);

	for (; length && *start == '_'; length--)
		start++;
	if (length > strlen("libc_") && memcmp(start, "libc_", strlen("libc_")) == 0) {
		start += strlen("libc_");
		length -= strlen("libc_");
	}
	snprintf(word, sizeof word, " %.*s ", (int)smaller(length, sizeof word - 3), length ? start : "");
	findings->makes_any |= strcmp(word, " syscall ") == 0;
	for (size_t i = 0; i < COUNT(sensitive); i++)
		findings->could_make[i] |= length && strstr(sensitive[i].functions, word);
	word[strlen(word) - 1] = '\0';
	return call_name_find(word + 1);
}

static void note_imports(struct findings *findings)
{
	struct symbol_walk walk = {.file = &findings->file};
	Elf64_Sym symbol;

	for (symbols_open(&walk); cursor_copy(&walk.entries, &symbol, sizeof symbol);)
		if (symbol.st_shndx == SHN_UNDEF)
			note_function(findings, cursor_after(walk.strings, symbol.st_name));
}

static void note_site(void *context, uint64_t address, enum site_route route)
{
	struct findings *findings = context;
	struct symbol symbol;

	if (route != ROUTE_UNPROVEN &&
	    !(symbol_at(&findings->file, address, &symbol) && note_function(findings, symbol.name)))
		findings->makes_any = true;
}

void note_unused_calls(struct draft *draft)
{
	struct findings findings = {0};
	char buffer[512];
	struct text list = TEXT_OVER(buffer);

	if (!draft->program || program_file_open(&findings.file, draft->program))
		return;
	note_imports(&findings);
	program_file_visit_sites(&findings.file, note_site, &findings);
	program_file_close(&findings.file);
	for (size_t i = 0; i < COUNT(sensitive); i++)
		if (findings.could_make[i] && !draft->has_used[sensitive[i].operation])
			text_format(&list, "%s%s", list.length ? ", " : "",
			            sensitive[i].operation == OP_clone ? "fork"
			                                               : operation_info(sensitive[i].operation)->name);
	if (findings.makes_any)
		text_format(&list, "%sany call by its number", list.length ? "; and " : "");
	if (list.length)
		add_note(draft, workspace_format(&draft->workspace,
		                                 "Its code can also make these, which this run did not: %s.", buffer));
}
