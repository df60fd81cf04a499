/*
 * Maps and starts the handlers, and reports one that crashes. The policy compiler has laid their files out in the
 * policy image, so their code is mapped from the runtime's sealed file.
 */
#include "base/raw.h"
#include "sandboxd/abi/handler_layout.h"
#include "sandboxd/addons/handlers/invocation.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

FROZEN const struct handler *handlers;
static FROZEN char *shared;

static void *require(long result)
{
	if (!result || raw_failed(result))
		sandbox_fail("cannot load the policy's handlers", result ?: -ENOMEM);
	return (void *)result;
}

static void protect(void *start, size_t size, uint32_t protection)
{
	require(RAW(mprotect, start, size, protection) ?: (long)start);
}

static void relocate(const struct handler_file *file, char *base)
{
#define ADDRESS_OF(function) (const void *)(function),
	static const void *const imports[] = {HANDLER_IMPORTS(ADDRESS_OF)};
	const struct handler_fixup *fixups = (const void *)((const char *)file + file->fixups);

	for (const struct handler_fixup *fixup = fixups; fixup < fixups + file->fixup_count; fixup++) {
		uint64_t value = fixup->addend;

		if (fixup->from != FIXUP_FROM_ZERO)
			value += (uintptr_t)(fixup->from == FIXUP_FROM_BASE ? base
			                                                    : imports[fixup->from - FIXUP_FROM_IMPORT]);
		memcpy(base + fixup->address, &value, sizeof value);
	}
}

static char *map_file(const struct handler_file *file)
{
	char *base = require((long)memory_map(file->size));
	uint64_t offset = sandbox.settings->policy_offset + ((const char *)file - (const char *)sandbox.policy);

	for (const struct handler_segment *at = file->segments; at < file->segments + file->segment_count; at++) {
		/* Never writable, so PR_SET_MDWE has no objection. */
		if (at->protection & PROT_EXEC) {
			require(RAW(mmap, base + at->address, at->size, at->protection, MAP_PRIVATE | MAP_FIXED,
			            descriptor(DESCRIPTOR_RUNTIME), offset + at->offset));
		} else {
			memcpy(base + at->address, (const char *)file + at->offset, at->filled);
			protect(base + at->address, at->size, at->protection);
		}
	}
	relocate(file, base);
	protect(base + file->relro, file->relro_size, PROT_READ);
	return base;
}

static long initialize(void *context)
{
	struct handler *handler = context;
	const struct image_handler *stored = image_handler(sandbox.policy, handler->number);
	__typeof__(detox_init) *init =
	        (void *)(handler->base + image_handler_file(sandbox.policy, handler->number)->init);
	const char **words = require((long)memory_take((stored->argument_count + 2) * sizeof *words));

	words[0] = image_string(sandbox.policy, stored->function);
	for (uint32_t i = 0; i < stored->argument_count; i++)
		words[i + 1] = words[i] + strlen(words[i]) + 1;
	handlers_state()->running = handler;

	const char *complaint = init(words[0], (int)stored->argument_count, words + 1, &handler->state);

	if (complaint) {
		report_message("%s cannot start: %s", handler_text(handler, sandbox.policy), complaint);
		RAW(exit_group, EXIT_SANDBOX_FAILED);
	}
	handler_leave();
	return 0;
}

static void load(struct handler *all, uint32_t number)
{
	const struct handler_file *file = image_handler_file(sandbox.policy, number);
	struct handler *handler = &all[number];

	*handler = (struct handler){.uses_vectors = file->uses_vectors, .number = number};
	for (uint32_t earlier = 0; earlier < number && !handler->base; earlier++)
		if (image_handler_file(sandbox.policy, earlier) == file)
			handler->base = all[earlier].base;
	if (!handler->base)
		handler->base = map_file(file);
	handler->function = (detox_handler *)(handler->base + image_handler(sandbox.policy, number)->entry);
	if (file->init)
		foreign_call(initialize, handler);
}

void handlers_load(void)
{
	uint32_t count = image_handler_count(sandbox.policy);
	size_t shared_size = (size_t)image_handler_file_count(sandbox.policy) * DETOX_SHARED_SIZE;
	struct handler *all = require((long)memory_map(count * sizeof *all));

	handlers = all;
	shared = require(RAW(mmap, require((long)memory_map(shared_size)), shared_size, PROT_READ | PROT_WRITE,
	                     MAP_SHARED | MAP_FIXED, descriptor(DESCRIPTOR_SHARED), 0));
	for (uint32_t number = 0; number < count; number++)
		load(all, number);
	protect(all, count * sizeof *all, PROT_READ);
}

void *detox_shared(size_t size)
{
	size_t file = image_handler_file(sandbox.policy, handlers_state()->running->number)->number;

	return size <= DETOX_SHARED_SIZE ? shared + file * DETOX_SHARED_SIZE : NULL;
}

bool handlers_watch(int signal)
{
	return signal == SIGILL || signal == SIGFPE || signal == SIGTRAP;
}

static _Noreturn void crash(int signal, uintptr_t pc, uintptr_t address)
{
	const struct handler *handler = handlers_state()->running;
	const char *text = handler_text(handler, sandbox.policy);
	uintptr_t offset = pc - (uintptr_t)handler->base;
	const char *name = signal == SIGSEGV  ? "SIGSEGV"
	                   : signal == SIGBUS ? "SIGBUS"
	                   : signal == SIGILL ? "SIGILL"
	                   : signal == SIGFPE ? "SIGFPE"
	                   : signal == SIGSYS ? "a system call that is not detox_syscall()"
	                                      : "SIGTRAP";

	handlers_state()->running = NULL;
	if (offset < image_handler_file(sandbox.policy, handler->number)->size)
		report_message("%s crashed: %s at offset 0x%lx of its file, for address 0x%lx", text, name, offset,
		               address);
	else
		report_message("%s crashed: %s in code that it called, for address 0x%lx", text, name, address);
	sandbox_kill();
}

bool handlers_take_signal(const siginfo_t *info, struct context *context)
{
	uintptr_t pc = registers_pc(&context->registers);
	bool is_at_gate = pc >= (uintptr_t)gate_start && pc < (uintptr_t)gate_end;

	if (handlers_state()->running && info->si_code > 0 && !is_at_gate &&
	    (SIGNAL_BIT(info->si_signo) & RESERVED_SIGNALS || handlers_watch(info->si_signo)))
		crash(info->si_signo, pc, (uintptr_t)info->si_addr);
	return false;
}
