#include "sandboxd/runtime/guards/guards.h"

#include "base_arch.h"
#include "guards/self_protection.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/callers/walk.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/code/vdso.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/guards/mappings.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/signals/altstack.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

static const struct self_guard self_guard = {&runtime_task, memory_overlaps_zone, mappings_is_reserved};

bool guards_watches(enum call_id call)
{
	return sandbox.settings->guard_stack && stack_guard_watches(call);
}

static const char *denied(void)
{
	return sandbox.settings->audit ? "would have denied" : "denied";
}

__attribute__((noinline)) static void deny_stack(const struct call *call, const char *what, uintptr_t address)
{
	char site[512];
	struct text text = TEXT_OVER(site);

	walk_print(&text, (struct position){call->site, false});
	report_message("%s %s at %s: 0x%lx %s (guard stack)", denied(), call_spelling(call->id)->name, site, address,
	               what);
	if (!sandbox.settings->audit)
		sandbox_kill();
}

/* Go keeps its stacks on the heap and forges return addresses by design. */
static bool is_go(uintptr_t site)
{
	objects_lock();

	struct object *object = object_at(site);
	const struct elf_file *file = object ? object_file(object) : NULL;
	Elf64_Shdr section;
	bool found = file && elf_section_named(file, ".go.buildinfo", &section);

	objects_unlock();
	return found;
}

void guards_check_stack(const struct call *call)
{
	uintptr_t sp = registers_sp(call->registers);
	struct walk walk;

	if (!stack_guard_applies(call->id, call->arguments))
		return;
	if (!altstack_holds(sp) && !stack_guard_holds(&runtime_task, &thread_self()->stack, sp)) {
		if (!is_go(call->site))
			deny_stack(call, "is the stack pointer, but is not in the thread's stack", sp);
		return;
	}
	for (walk_start(&walk, call); walk.status == WALK_FRAME;)
		walk_next(&walk);
	/* A frame without unwind information ends the walk, but is no sign of an attack. */
	if (walk.status == WALK_INVALID && !is_go(call->site))
		deny_stack(call, "is a return address, but follows no call in loaded code", walk.position.address);
}

void guards_check_trap(uintptr_t site)
{
	static uint32_t was_audited;

	if (!sandbox.settings->guard_exec || vdso_stub_at(site))
		return;
	objects_lock();

	bool known = object_at(site);

	objects_unlock();
	if (known || (sandbox.settings->audit && __atomic_exchange_n(&was_audited, true, __ATOMIC_RELAXED)))
		return;
	report_message("%s a system call at 0x%lx, which is in no loaded object's code (guard exec)", denied(), site);
	if (!sandbox.settings->audit)
		sandbox_kill();
}

long guards_refuse_code(const struct call *call, const struct request *request)
{
	struct outcome outcome = monitor_enforce(call, request, policy_exec_guard_verdict(sandbox.policy));

	return outcome.kind == OUTCOME_PERMIT ? 0 : outcome_carry_out(outcome);
}

void guards_stray_entry(void)
{
	if (cpu_zpoline_null_call())
		return;
	report_message("denied a jump into the dispatcher: 0x%lx is no rewritten site", thread_self()->lane.resume);
	sandbox_kill();
}

void guards_other_abi(uintptr_t site)
{
	report_message("denied a 32-bit or x32 system call at 0x%lx: only " CPU_NAME " calls can be judged", site);
	sandbox_kill();
}

long make_remote_memory(struct call *call)
{
	union self_guard_copy copy;
	int error = self_guard_check(&self_guard, call->id, call->arguments, &copy);

	/* Advice that would discard relays gets EINVAL, as all such advice does from kernels before Linux 6.13. */
	for (size_t i = 0; !error && call->id == CALL_process_madvise && i < call->arguments[2]; i++)
		if (mappings_drops_relays((uintptr_t)copy.iovecs[i].iov_base, copy.iovecs[i].iov_len,
		                          (int)call->arguments[3]))
			error = -EINVAL;
	return error ? error : call_forward(call);
}

long make_ioctl(struct call *call)
{
	uint32_t request = (uint32_t)call->arguments[1];
	size_t size = self_guard_fault_request_size(request);
	uintptr_t original = call->arguments[2];
	uint64_t words[SELF_GUARD_FAULT_WORDS];

	if (!size)
		return call_forward(call);
	if (program_read(words, original, size) < 0)
		return -EFAULT;
	if (self_guard_refuses_fault_request(&self_guard, request, words))
		return -EPERM;
	call->arguments[2] = (uintptr_t)words;

	long result = call_forward(call);

	return program_write(original, words, size) < 0 ? -EFAULT : result;
}
