/*
 * From the exec of the runtime to the program's first instruction. Any failure here ends the process: the program
 * never runs with less than the whole sandbox.
 */
#include "base/raw.h"
#include "base_arch.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/known_sites.h"
#include "sandboxd/runtime/code/vdso.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/entry/sandbox_filter.h"
#include "sandboxd/runtime/entry/start_stack.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/process/program_filter.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/thread.h"
#include "sandboxd/runtime/witness/regex.h"

#include <errno.h>
#include <linux/personality.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/mman.h>

#define HEAP_SPREAD (1UL << 30)
#define LOADER_ROOM (64UL << 10)
#define STARTING_STACK (32UL << 10) /* about what loading a program takes */

/* Called by start.S. */
struct thread *start_first_thread(uintptr_t *sp);
void start_program(uintptr_t *sp);

/* From the linker script. */
extern char frozen_start[], frozen_end[], runtime_end[];

/* Volatile, since the launcher changes it in the runtime's image. */
__attribute__((section(".exports"), used)) static const volatile struct runtime_exports exports = {
        .gate = {(uintptr_t)gate_start, (uintptr_t)gate_runtime, (uintptr_t)gate_end},
};

static FROZEN char program_path[PATH_MAX];
static FROZEN bool is_program_named; /* if not, program_path is only the name that it was executed by */

static void require(long error, const char *what)
{
	if (error < 0)
		sandbox_fail(what, error);
}

/* Runs on the stack that the kernel made. There is no struct thread yet, so it cannot use report_message(). */
struct thread *start_first_thread(uintptr_t *sp)
{
	static const char complaint[] = "detox: out of memory before the program could start\n";
	static struct descriptors none = {.numbers = {[0 ... DESCRIPTOR_COUNT - 1] = -1}};
	struct start_stack stack = start_stack_at(sp);

	sandbox.settings = exports.settings;
	sandbox.policy = sandbox.settings->policy;
	sandbox.program = program_path;
	addons_choose();
	cpu_start(*start_stack_auxiliary(&stack, AT_HWCAP), *start_stack_auxiliary(&stack, AT_HWCAP2));
	memory_start(*start_stack_auxiliary(&stack, AT_PAGESZ));

	struct thread *thread = thread_create();

	if (!thread) {
		RAW(write, 2, complaint, sizeof complaint - 1);
		for (;;)
			RAW(exit_group, EXIT_SANDBOX_FAILED);
	}
	memory_populate((char *)thread - STARTING_STACK, STARTING_STACK);
	thread->process = thread;
	thread->descriptors = &none;
	require(thread_enter(thread), "cannot set up a thread");
	return thread;
}

/* As in the kernel, a program executed by descriptor is named for its file, even if that is deleted or a memfd. */
static void name_process(const char *name, bool by_descriptor)
{
	static const char deleted[] = " (deleted)";
	char target[PATH_MAX];
	struct proc_link link;

	proc_link_to(&runtime_task, &link, descriptor(DESCRIPTOR_PROGRAM));

	long length = by_descriptor ? RAW(readlinkat, link.directory, link.name, target, sizeof target - 1) : 0;

	if (length > 0) {
		char *mark = target + larger((size_t)length, strlen(deleted)) - strlen(deleted);

		target[length] = '\0';
		if (strcmp(mark, deleted) == 0)
			*mark = '\0';
		name = target;
	}

	const char *slash = strrchr(name, '/');

	RAW(prctl, PR_SET_NAME, slash ? slash + 1 : name);
}

static struct handover take_handover(struct start_stack *stack)
{
	struct handover handover;
	char name[PATH_MAX + 32];
	char **end = stack->envp + stack->envp_count;

	if (!stack->envp_count || end[-1][0] != HANDOVER_STRUCT || handover_decode(end[-1]) != sizeof handover)
		sandbox_fail("the runtime was not started by detox", -EINVAL);
	memcpy(&handover, end[-1], sizeof handover);
	sandbox.is_first = handover.is_first;
	require(descriptors_start(&handover), "cannot keep the sandbox's descriptors");

	name[0] = '\0';
	for (char **string = end - handover.string_count; string < end - 1; string++) {
		enum handover_kind kind = (uint8_t)(*string)[0];
		size_t size = handover_decode(*string);

		if (kind == HANDOVER_NAME && size <= sizeof name)
			memcpy(name, *string, size);
		else if (kind == HANDOVER_ROOT)
			roots_start(*string, size);
		else if (kind == HANDOVER_KNOWN_SITES)
			known_sites_start(*string, size);
		else if (kind >= HANDOVER_ADDON && kind < HANDOVER_ADDON + ADDON_COUNT && addons[kind - HANDOVER_ADDON])
			addons[kind - HANDOVER_ADDON]->resume(*string, size);
		else if (kind == HANDOVER_FILTER)
			require(program_filter_adopt((void *)*string, size / sizeof(struct sock_filter)),
			        "cannot keep the program's seccomp filter");
	}
	start_stack_erase_handover(stack, handover.string_count, name);
	is_program_named = name_for_rules(&runtime_task, descriptor(DESCRIPTOR_PROGRAM), descriptor(DESCRIPTOR_PROGRAM),
	                                  program_path) >= 0;
	if (!is_program_named)
		memcpy(program_path, name, smaller(strlen(name), sizeof program_path - 1));
	name_process(name, handover.by_descriptor);
	return handover;
}

/*
 * Draws the runtime's keys, and random numbers for the layout unless the personality (a debugger's, say) forbids them.
 */
static void draw_secrets(uint64_t layout[2])
{
	uint64_t entropy[5];

	require(RAW(getrandom, entropy, sizeof entropy) == sizeof entropy ? 0 : -EIO, "cannot get random numbers");

	long personality = RAW(personality, UINT32_MAX); /* systemd's LockPersonality refuses even to tell */
	bool randomized = personality < 0 || !(personality & ADDR_NO_RANDOMIZE);

	sandbox.canary = entropy[0];
	memcpy(sandbox.frame_key, &entropy[1], sizeof sandbox.frame_key);
	layout[0] = randomized ? entropy[3] : 0;
	layout[1] = randomized ? entropy[4] : 0;
}

/* musl's loader is also its C library. Its work as a loader ends when it has protected the program's relocated data. */
static void load_loader(struct load_info *loader, int fd, const struct load_info *program)
{
	load_object(loader, fd, NULL, 0);
	RAW(close, fd);
	if (!loader->code)
		return;

	const char *soname = loader->code->object.soname;
	bool is_separate = strncmp(soname, "ld", 2) == 0 && strncmp(soname, "ld-musl", 7) != 0;

	if (is_separate || program->relro)
		code_set_loader(loader->code, is_separate ? 0 : program->relro);
}

/* Returns the address to start at. */
static uintptr_t load_program(struct start_stack *stack, int loader_fd, const uint64_t entropy[2])
{
	struct layout layout = cpu_layout(*start_stack_auxiliary(stack, AT_EXECFN));
	uintptr_t shift = entropy[0] ? sandbox.settings->pie_shift : 0;
	uintptr_t base = layout.pie_base + shift + entropy[0] % layout.pie_pages * page_size;
	uint64_t *vdso = start_stack_auxiliary(stack, AT_SYSINFO_EHDR);
	struct load_info program, loader = {0};

	sandbox.runtime_lowest = layout.runtime_lowest;
	if (*vdso)
		*vdso = vdso_start(*vdso);
	/* A static PIE goes among the libraries, and its heap where other programs go. */
	load_object(&program, descriptor(DESCRIPTOR_PROGRAM), is_program_named ? program_path : "",
	            loader_fd >= 0 ? base : 0);
	if (loader_fd >= 0)
		load_loader(&loader, loader_fd, &program);
	if (program.wants_executable_stack && sandbox.settings->guard_exec)
		report_message("the program asks for an executable stack, and runs without (guard exec)");
	else if (program.wants_executable_stack)
		require(RAW(mprotect, align_down(*start_stack_auxiliary(stack, AT_EXECFN), page_size), page_size,
		            PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN),
		        "cannot make the stack executable");

	*start_stack_auxiliary(stack, AT_PHDR) = program.headers;
	*start_stack_auxiliary(stack, AT_PHNUM) = program.header_count;
	*start_stack_auxiliary(stack, AT_ENTRY) = program.entry;
	*start_stack_auxiliary(stack, AT_BASE) = loader.bias;

	/* As the kernel has it, a heap at a random address never touches the program's data. */
	uintptr_t heap_gap = entropy[1] ? page_size + align_down(entropy[1] % HEAP_SPREAD, page_size) : 0;

	start_stack_publish(stack, &program, (loader_fd >= 0 || program.is_fixed ? program.end : base) + heap_gap);
	return loader_fd >= 0 ? loader.entry : program.entry;
}

/*
 * glibc's loader crashes if its first allocation fails. Under a tight limit the runtime may have used up the memory, so
 * this fails with a message first.
 */
static void require_room_for_loader(void)
{
	void *room = memory_map(LOADER_ROOM);

	require(room ? 0 : -ENOMEM, "cannot start the program");
	memory_unmap(room, LOADER_ROOM);
}

/* mseal is missing before Linux 6.10; the monitor refuses calls on these pages in any case. */
static void freeze(void)
{
	uintptr_t start = align_down((uintptr_t)sandbox.settings, page_size);

	require(RAW(mprotect, frozen_start, frozen_end - frozen_start, PROT_READ), "cannot protect the runtime");
	if (sandbox.settings->may_seal)
		RAW(mseal, start, (uintptr_t)runtime_end - start, 0);
}

static void restore_signals(const struct handover *handover)
{
	thread_self()->signals.blocked = handover->blocked & RESERVED_SIGNALS;
	for (uint64_t pending = handover->pending; pending; pending &= pending - 1)
		signals_hold(&(siginfo_t){.si_signo = __builtin_ctzl(pending) + 1}, false);
	signals_resume(handover->blocked & ~RESERVED_SIGNALS);
}

void start_program(uintptr_t *sp)
{
	struct start_stack stack = start_stack_at(sp);
	struct handover handover = take_handover(&stack);
	uint64_t entropy[2];

	require(actions_start(handover.ignored), "cannot install the signal handler");
	draw_secrets(entropy);
	require(regex_start(), "cannot load the policy's regular expressions");
	require(code_start(), "cannot set up the caller bitmap");
	FOR_EACH_ADDON (addon, start)
		addon->start(&stack);
	/* Before the filter is installed and code is loaded, since both read the table of lanes. */
	dispatch_start();
	/* The filter lasts through every exec. */
	if (handover.is_first)
		require(filter_install(), "cannot install the seccomp filter");
	thread_self()->stack.top = (uintptr_t)sp;
	thread_self()->registers = registers_at_start(load_program(&stack, handover.loader, entropy), (uintptr_t)sp);
	FOR_EACH_ADDON (addon, ready)
		addon->ready();
	if (handover.loader >= 0)
		require_room_for_loader();

	freeze();
	thread_self()->uses_descriptor = false;
	restore_signals(&handover);
}
