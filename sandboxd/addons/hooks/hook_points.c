/*
 * Finds the functions that the policy names in each object, and patches them to enter their trampolines. Whatever
 * cannot be hooked is fatal.
 */
#include "sandboxd/addons/hooks/hook_points.h"

#include "base/elf/symbols.h"
#include "base/kernel.h"
#include "base/raw.h"
#include "guards/caller_bitmap.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/code_ranges.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define TRIES 8
#define NEAR (64UL << 20)
#define STACK_ROOM (128UL << 20) /* that is left for the first thread's stack to grow into */

static FROZEN struct hook_point *points;
static size_t count;

/* The table says which rules judge a function, so it is writable only during a change, which holds objects_lock(). */
static void set_writable(bool is_writable)
{
	long error =
	        RAW(mprotect, points, HOOK_POINT_LIMIT * sizeof *points, PROT_READ | (is_writable ? PROT_WRITE : 0));

	if (error)
		sandbox_fail("cannot protect the table of hooked functions", error);
}

void hooks_start(const struct start_stack *stack UNUSED)
{
	points = memory_map(HOOK_POINT_LIMIT * sizeof *points);
	if (!points || patch_admit((uintptr_t)hook_returned_resume) < 0)
		sandbox_fail("cannot set up the policy's hooks", -ENOMEM);
	set_writable(false);
	counter_start();
}

static void say(const struct loaded *loaded, const char *before, const char *symbol, const char *after)
{
	char path[256];
	struct text text = TEXT_OVER(path);

	text_escaped(&text, loaded->object.path, strlen(loaded->object.path));
	report_message("%s %s in %s%s", before, symbol, path, after);
}

static _Noreturn void refuse(const struct hook_point *point, const char *why)
{
	uint32_t word = 0;

	while (!point->hooks.words[word])
		word++;
	say(point->owner, "cannot hook", hook_name(64 * word + __builtin_ctzl(point->hooks.words[word])), why);
	for (;;)
		RAW(exit_group, EXIT_SANDBOX_FAILED);
}

/* Finds the hook point that is equivalent to `wanted`, or adds it. */
static struct hook_point *point_like(const struct hook_point *wanted)
{
	struct hook_point *vacant = NULL;

	for (struct hook_point *point = points; point < points + count; point++) {
		if (!point->owner)
			vacant = point;
		else if (point->owner == wanted->owner && point->entry == wanted->entry &&
		         point->is_patched == wanted->is_patched &&
		         (point->is_patched || memcmp(&point->hooks, &wanted->hooks, sizeof point->hooks) == 0))
			return point;
	}
	if (!vacant && count == HOOK_POINT_LIMIT)
		refuse(wanted, ": too many functions are hooked");
	if (!vacant)
		vacant = &points[count++];
	*vacant = *wanted;
	return vacant;
}

static struct code_range pages_of(const struct hook_point *point, uintptr_t start)
{
	return (struct code_range){align_down(start, page_size), align_up(start + TRAMPOLINE_SIZE, page_size),
	                           point->owner, true};
}

static bool map_trampoline(struct hook_point *point, uintptr_t start)
{
	struct code_range pages = pages_of(point, start);
	size_t size = pages.end - pages.start;
	/*
	 * A trampoline must not block the first thread's stack from growing. One below the function is harmless, since
	 * the stack cannot grow past the function either.
	 */
	bool cramps_stack = start > point->entry && thread_self()->stack.top - start < STACK_ROOM;

	if (start < LOWEST_ADDRESS || memory_overlaps_zone(pages.start, size) || cramps_stack ||
	    !caller_bitmap_reaches(pages.end - 1) ||
	    raw_failed(RAW(mmap, pages.start, size, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
		return false;
	if (!code_ranges_add(pages))
		refuse(point, ": out of memory");
	point->trampoline.start = (uint8_t *)start;
	return true;
}

/* True if the function can jump to its trampoline; otherwise it has to trap. */
static bool build_trampoline(struct hook_point *point, bool may_jump)
{
	const uint8_t *entry = (const uint8_t *)point->entry;
	size_t room = smaller(point->size, page_size - point->entry % page_size);
	uint32_t entropy[4 * TRIES] = {0};
	bool jumps = false;

	RAW(getrandom, entropy, sizeof entropy);
	for (unsigned try = 0; may_jump && try < TRIES && !jumps; try++)
		jumps = map_trampoline(point, cpu_hooks()->aim(entry, room, entropy[try]));
	for (unsigned try = TRIES; try < COUNT(entropy) && !point->trampoline.start; try++)
		map_trampoline(point, align_down(point->entry - NEAR + entropy[try] % (2 * NEAR), page_size));
	if (!point->trampoline.start)
		refuse(point, ": there is no room for a trampoline");
	point->trampoline.function_size = point->size;
	if (!cpu_hooks()->emit(&point->trampoline, HOOK_FIRST_NUMBER + (point - points), entry,
	                       point->owner->object.end - point->entry))
		refuse(point, ": its first instruction cannot be moved");

	struct code_range pages = pages_of(point, (uintptr_t)point->trampoline.start);

	cpu_clean_code(point->trampoline.start, TRAMPOLINE_SIZE);
	cpu_sync_code();
	if (RAW(mprotect, pages.start, pages.end - pages.start, PROT_EXEC) < 0)
		refuse(point, ": this host forbids making memory executable");
	if (patch_admit(point->trampoline.resume) < 0)
		refuse(point, ": out of memory");
	return jumps;
}

static void detour(struct hook_point *point)
{
	struct loaded *loaded = point->owner;
	size_t size = loaded->object.end - loaded->object.start;
	bool jumps = build_trampoline(point, sandbox.settings->rewrite != REWRITE_TRAP);

	if (RAW(mprotect, loaded->object.start, size, PROT_READ | PROT_WRITE) < 0)
		refuse(point, ": its code cannot be changed");
	cpu_hooks()->patch((uint8_t *)point->entry, jumps ? point->trampoline.start : NULL);
	cpu_clean_code((uint8_t *)point->entry, smaller(TRAMPOLINE_SIZE, loaded->object.end - point->entry));
	cpu_sync_code();
	if (RAW(mprotect, loaded->object.start, size, loaded->protection) < 0)
		refuse(point, ": this host forbids making memory executable");
	hooks_protected(loaded->object.start, size, loaded->protection);

	/* A signal that sent a thread back from a call's trampoline to here would have the hook run twice. */
	for (size_t i = 0; i < loaded->translation_count; i++)
		if (loaded->translations[i].native == point->entry)
			loaded->translations[i].size = 0;
}

/* Every version of the symbol is hooked. */
static void find_functions(struct loaded *loaded, uint32_t hook, bool is_private)
{
	const struct object *object = &loaded->object;
	struct symbol_walk walk = {.file = &loaded->file};
	const char *name = hook_name(hook);
	struct symbol symbol;
	bool exists = false;

	while (symbols_next(&walk, &symbol)) {
		if (!cursor_spells(symbol.name, name, '@'))
			continue;

		struct hook_point wanted = {loaded, object->bias + symbol.start, symbol.end - symbol.start,
		                            .is_resolver = symbol.is_indirect, .is_patched = true};

		exists = true;
		hook_set_add(&wanted.hooks, hook);
		if (wanted.entry < object->start || wanted.entry >= object->end)
			continue;
		if (!is_private)
			refuse(&wanted, ": its code is a shared mapping");
		hook_set_add(&point_like(&wanted)->hooks, hook);
	}
	if (!exists && image_hook(sandbox.policy, hook)->is_choosy)
		say(loaded, "there is no function", name, " to hook");
}

/*
 * From the highest address down, since a jump may use the bytes that follow it as its operand, and those must not
 * change afterwards.
 */
static struct hook_point *next_to_detour(const struct loaded *loaded)
{
	struct hook_point *highest = NULL;

	for (struct hook_point *point = points; point < points + count; point++)
		if (point->owner == loaded && !point->trampoline.start && (!highest || point->entry > highest->entry))
			highest = point;
	return highest;
}

void hooks_add(struct loaded *loaded, bool is_private)
{
	if (!points || !loaded->file.bytes)
		return;
	set_writable(true);
	for (uint32_t hook = 0; hook < image_hook_count(sandbox.policy); hook++) {
		uint32_t place = image_hook(sandbox.policy, hook)->place;

		if (place != HOOK_CYCLE_COUNTER &&
		    policy_place_names(sandbox.policy, place, loaded->object.path, loaded->object.soname))
			find_functions(loaded, hook, is_private);
	}
	for (struct hook_point *point; (point = next_to_detour(loaded));) {
		patch_retire_relays(loaded); /* doing so later would undo the hooks in the same pages */
		detour(point);
	}
	set_writable(false);
}

void hooks_remove(const struct loaded *loaded)
{
	for (size_t i = 0; i < count; i++) {
		if (points[i].owner != loaded)
			continue;

		struct code_range pages = pages_of(&points[i], (uintptr_t)points[i].trampoline.start);

		patch_expel(points[i].trampoline.resume);
		code_ranges_delete(code_ranges_from(pages.start));
		RAW(munmap, pages.start, pages.end - pages.start);
		set_writable(true);
		points[i] = (struct hook_point){0};
		set_writable(false);
	}
}

const struct hook_point *hook_point_numbered(long number)
{
	size_t index = number - HOOK_FIRST_NUMBER;

	return index < __atomic_load_n(&count, __ATOMIC_RELAXED) ? &points[index] : NULL;
}

uintptr_t hook_point_after_trap(uintptr_t address)
{
	for (size_t i = 0; address && i < __atomic_load_n(&count, __ATOMIC_RELAXED); i++) {
		const struct trampoline *trampoline = &points[i].trampoline;

		if (points[i].entry == address && points[i].is_patched)
			return (uintptr_t)trampoline->start;
		for (size_t k = 0; k < COUNT(trampoline->exits); k++)
			if (trampoline->exits[k].at == address)
				return trampoline->exits[k].target;
	}
	return 0;
}

void hooks_protected(uintptr_t start, size_t size, int protection)
{
	for (size_t i = 0; protection & CPU_CODE_PROTECTIONS && i < __atomic_load_n(&count, __ATOMIC_RELAXED); i++) {
		uintptr_t page = align_down(points[i].entry, page_size);

		if (points[i].is_patched && page - start < size)
			RAW(mprotect, page, page_size, protection & ~CPU_CODE_PROTECTIONS);
	}
}

/* Other threads may be running the function by now, so it is not patched: its callers get a trampoline instead. */
uintptr_t hook_point_for_resolved(const struct hook_point *resolver, uintptr_t function)
{
	objects_lock();
	set_writable(true);

	struct hook_point *point = point_like(&(struct hook_point){resolver->owner, function, .hooks = resolver->hooks,
	                                                           .trampoline.original = function});

	if (!point->trampoline.start)
		build_trampoline(point, false);
	set_writable(false);
	objects_unlock();
	return (uintptr_t)point->trampoline.start;
}
