#include "sandboxd/runtime/code/vdso.h"

#include "base/raw.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/addon.h"

#include <string.h>
#include <sys/mman.h>

FROZEN struct vdso_clocks vdso_clocks;

bool vdso_stub_at(uintptr_t address)
{
	return address >= (uintptr_t)vdso_stubs_start && address <= (uintptr_t)vdso_stubs_resume;
}

static bool must_see(long number)
{
	enum call_id call = call_from_number((uint64_t)number);
	const struct plan *plan = policy_plan(sandbox.policy, call);

	return !plan->settled || plan->verdict.action != ACTION_ALLOW || sandbox.traps_cycle_counter ||
	       addons_want(call);
}

static bool must_see_any(void)
{
	for (const struct vdso_stub *stub = vdso_stubs; stub->function; stub++)
		if (must_see(stub->number))
			return true;
	return must_see(__NR_getrandom);
}

/* Whether the vDSO's symbol implements this call. It has the call's name, perhaps after a prefix such as __vdso_. */
static bool serves(const char *symbol, long number)
{
	const char *name = call_spelling(call_from_number((uint64_t)number))->name;
	size_t length = strlen(symbol), name_length = strlen(name);

	return strcmp(symbol, name) == 0 ||
	       (length > name_length && symbol[0] == '_' && symbol[length - name_length - 1] == '_' &&
	        strcmp(symbol + length - name_length, name) == 0);
}

/*
 * Points the symbol at its stub, or back into the original vDSO. A symbol's value is an offset from the copy, modulo
 * 2^64.
 */
static void redirect(Elf64_Sym *symbol, const char *name, uintptr_t original, uintptr_t copy)
{
	if (serves(name, __NR_clock_gettime))
		vdso_clocks.clock_gettime = (typeof(vdso_clocks.clock_gettime))(original + symbol->st_value);
	if (serves(name, __NR_gettimeofday))
		vdso_clocks.gettimeofday = (typeof(vdso_clocks.gettimeofday))(original + symbol->st_value);
	symbol->st_value += original - copy;
	for (const struct vdso_stub *stub = vdso_stubs; stub->function; stub++)
		if (serves(name, stub->number) && must_see(stub->number))
			symbol->st_value = (uintptr_t)stub->function - copy;
	/*
	 * The vDSO's getrandom takes other arguments than the call, so it is hidden. The C library then makes the call.
	 */
	if (serves(name, __NR_getrandom) && must_see(__NR_getrandom))
		*symbol = (Elf64_Sym){.st_name = symbol->st_name};
}

/* The vDSO comes from the kernel, so it is trusted. It is linked at address zero, and ends with its section headers. */
static void redirect_symbols(uintptr_t original, char *copy)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)copy;
	const Elf64_Shdr *sections = (const Elf64_Shdr *)(copy + header->e_shoff);

	for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
		if (section->sh_type != SHT_DYNSYM)
			continue;

		Elf64_Sym *symbols = (Elf64_Sym *)(copy + section->sh_offset);
		const char *names = copy + sections[section->sh_link].sh_offset;

		for (size_t i = 0; i < section->sh_size / sizeof *symbols; i++)
			if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC)
				redirect(&symbols[i], names + symbols[i].st_name, original, (uintptr_t)copy);
	}
}

uintptr_t vdso_start(uintptr_t original)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
	size_t size = align_up(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr), page_size);

	code_add_vdso("[vdso]", header, size);
	if (!must_see_any())
		return original;

	long copy = RAW(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long error = raw_failed(copy) ? copy : patch_admit((uintptr_t)vdso_stubs_resume);

	if (error)
		sandbox_fail("cannot apply the policy to the vDSO", error);
	redirect_symbols(original, memcpy((void *)copy, header, size));
	RAW(mprotect, copy, size, PROT_READ);
	return (uintptr_t)copy;
}
