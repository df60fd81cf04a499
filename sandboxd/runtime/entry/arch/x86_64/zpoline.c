#include "zpoline.h"

#include "base/raw.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <string.h>
#include <sys/mman.h>

extern const char zpoline_sled[], zpoline_sled_popped[], zpoline_sled_target[], zpoline_sled_end[];

static const uint8_t call_rax[CPU_CALL_SIZE] = {0xff, 0xd0};

static uintptr_t in_sled(const char *label)
{
	return (uintptr_t)label - (uintptr_t)zpoline_sled;
}

int cpu_zpoline_start(void)
{
	const uintptr_t entry = (uintptr_t)lane_entry;
	long error = RAW(mmap, 0, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
	                 -1, 0);

	if (error)
		return (int)error;
	error = program_write(0, zpoline_sled, page_size);
	if (!error)
		error = program_write(in_sled(zpoline_sled_target) - sizeof entry, &entry, sizeof entry);
	return (int)(error ? error : RAW(mprotect, 0, page_size, PROT_EXEC));
}

void cpu_zpoline_patch(uintptr_t resume)
{
	/*
	 * A site that spans two pages is left alone, since either page could revert to the file's bytes without the
	 * other.
	 */
	if ((resume - 1) % page_size)
		memcpy((void *)(resume - sizeof call_rax), call_rax, sizeof call_rax);
}

static bool pop_site(struct registers *registers)
{
	uintptr_t resume;

	if (program_read(&resume, registers->rsp, sizeof resume) < 0 || !patch_is_site(resume))
		return false;
	registers->rsp += sizeof resume;
	registers->rip = resume;
	return true;
}

bool zpoline_back_to_site(struct registers *registers)
{
	if (!sandbox.has_page_zero || registers->rip >= in_sled(zpoline_sled_end))
		return false;
	if (registers->rip >= in_sled(zpoline_sled_popped))
		registers->rip = registers->rcx;
	else if (!pop_site(registers))
		return false;
	registers->rip -= CPU_CALL_SIZE;
	registers->r11 = registers->rflags;
	return true;
}

bool cpu_zpoline_far_call(struct context *context)
{
	struct registers *registers = &context->registers;

	if (!sandbox.has_page_zero)
		return false;
	/* The call faults itself if its target is no address at all, or if the stack is gone. */
	if (patch_is_site(registers->rip + CPU_CALL_SIZE))
		registers->rip += CPU_CALL_SIZE;
	else if (registers->rip != registers->rax || !pop_site(registers))
		return false;
	context_enter_lane(context, (int)registers->rax);
	return true;
}

bool cpu_zpoline_null_call(void)
{
	struct registers *registers = &thread_self()->registers;
	uintptr_t popped;

	if (!sandbox.has_page_zero || program_read(&popped, registers->rsp - sizeof popped, sizeof popped) < 0 ||
	    popped != registers->rip)
		return false;
	registers->rsp -= sizeof popped;
	registers->rip = 0;
	signals_hold(&(siginfo_t){.si_signo = SIGSEGV, .si_code = SEGV_MAPERR}, true);
	return true;
}
