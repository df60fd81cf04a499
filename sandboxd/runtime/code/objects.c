#include "policy/core/eval/handlers.h"
#include "policy/core/paths/naming.h"
#include "rewriter/cpu.h"
#include "runtime_arch.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/code_ranges.h"
#include "sandboxd/runtime/code/file_view.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/addon.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SONAME_SIZE 256

static struct lock lock;
static uint64_t generation = 1;
static FROZEN uintptr_t loader_start, loader_size, loader_until;
static bool loader_is_done;

void objects_lock(void)
{
	lock_take(&lock);
}

void objects_unlock(void)
{
	lock_release(&lock);
}

uint64_t objects_generation(void)
{
	return __atomic_load_n(&generation, __ATOMIC_ACQUIRE);
}

void code_set_loader(struct loaded *loaded, uintptr_t until)
{
	loaded->object.is_loader = true;
	loader_start = loaded->object.start;
	loader_size = loaded->object.end - loaded->object.start;
	loader_until = until;
}

void code_protected(uintptr_t start, size_t size)
{
	if (loader_until && loader_until - start < size)
		loader_is_done = true;
}

bool objects_in_loader(uintptr_t site)
{
	return site - loader_start < loader_size && !loader_is_done;
}

static const struct code_range *range_at(uintptr_t address)
{
	const struct code_range *range = code_ranges_from(address);

	return range && range->start <= address ? range : NULL;
}

struct object *object_at(uintptr_t address)
{
	const struct code_range *range = range_at(address);

	return range && !range->is_island ? &range->owner->object : NULL;
}

static struct translation translation_in(const struct code_range *range, uintptr_t address)
{
	size_t low = 0, high = range ? range->owner->translation_count : 0;

	while (low < high) {
		const struct translation *translation = &range->owner->translations[(low + high) / 2];

		if (address < translation->start)
			high = (low + high) / 2;
		else if (address - translation->start >= translation->size)
			low = (low + high) / 2 + 1;
		else
			return *translation;
	}
	return (struct translation){.native = address};
}

struct translation code_translation(uintptr_t address)
{
	return translation_in(range_at(address), address);
}

uintptr_t objects_native_address(uintptr_t address)
{
	struct code_range range;

	/* The thread stands in this island, so its translations are whole, and go only when it could not run on anyway.
	 */
	if (code_ranges_peek(address, &range) && range.is_island && range.start <= address)
		return translation_in(&range, address).native;
	objects_lock();
	address = code_translation(address).native;
	objects_unlock();
	return address;
}

static struct loaded *create(const char *path, const struct elf_file *file, int fd, uintptr_t start, size_t size,
                             uint64_t offset)
{
	char soname[SONAME_SIZE];
	uint64_t address = offset;

	if (!file->bytes || !elf_soname(file, fd, soname, sizeof soname))
		soname[0] = '\0';
	if (file->bytes)
		elf_code_address(file, offset, &address);

	size_t path_size = strlen(path) + 1, names_size = path_size + strlen(soname) + 1;
	struct loaded *loaded = memory_take(sizeof *loaded + names_size);

	if (!loaded)
		return NULL;
	if (!code_ranges_add((struct code_range){start, start + size, loaded, false})) {
		memory_give(loaded, sizeof *loaded + names_size);
		return NULL;
	}

	char *names = (char *)(loaded + 1);

	*loaded = (struct loaded){
	        .object = {.start = start,
	                   .end = start + size,
	                   .bias = start - address,
	                   .path = memcpy(names, path, path_size),
	                   .soname = memcpy(names + path_size, soname, names_size - path_size)},
	        .names_size = names_size,
	        .range_count = 1,
	        .file = *file,
	};
	__atomic_add_fetch(&generation, 1, __ATOMIC_RELEASE);
	return loaded;
}

void code_add_vdso(const char *name, const void *bytes, size_t size)
{
	struct elf_file file;

	if (elf_open(&file, bytes, size) == 0)
		create(name, &file, -1, (uintptr_t)bytes, size, 0);
}

struct loaded *code_add(int fd, uintptr_t start, size_t size, uint64_t offset, int protection, bool is_private)
{
	char path[PATH_MAX];
	uint8_t head[VIEW_HEAD_SIZE];
	struct elf_file file = {0};
	struct stat status;
	/* A second mapping of a library misleads those who look for it in /proc/self/maps, so keep it only for need. */
	bool keeps_view = sandbox.settings->walks_stacks;

	if (RAW(fstat, fd, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;
	if (name_for_rules(&runtime_task, fd, fd, path) < 0)
		path[0] = '\0';
	view_open(&file, fd, (size_t)status.st_size, keeps_view ? NULL : head);

	struct loaded *loaded = create(path, &file, fd, start, size, offset);

	if (!loaded) {
		memory_unmap((void *)file.bytes, file.size);
		return NULL;
	}
	loaded->protection = protection;
	loaded->device = status.st_dev;
	loaded->inode = status.st_ino;
	if (file.bytes && offset < file.size && is_private &&
	    (protection & ~CPU_CODE_PROTECTIONS) == (PROT_READ | PROT_EXEC))
		patch_object(loaded,
		             &(struct code){&loaded->file, offset, (uint8_t *)start, smaller(size, file.size - offset),
		                            &CPU_REWRITER},
		             &status);
	FOR_EACH_ADDON (addon, code_added)
		addon->code_added(loaded, is_private);
	if (!keeps_view)
		view_drop(loaded);
	return loaded;
}

enum overlap code_overlap(uintptr_t start, size_t size)
{
	enum overlap overlap = OVERLAP_NOTHING;

	for (const struct code_range *range = code_ranges_from(start); size && range;
	     range = code_ranges_from(range->end)) {
		if (range->start > start && range->start - start >= size)
			break;
		if (range->is_island)
			return OVERLAP_ISLAND;
		overlap = OVERLAP_CODE;
	}
	return overlap;
}

bool code_covers(uintptr_t start, size_t size)
{
	for (uintptr_t at = start; at - start < size;) {
		const struct code_range *range = range_at(at);

		if (!range || range->is_island)
			return false;
		at = range->end;
	}
	return true;
}

uintptr_t code_relay_page(uintptr_t start, size_t size)
{
	uintptr_t end = start + smaller(size, UINTPTR_MAX - start);

	for (const struct code_range *range = code_ranges_from(start); range && range->start < end;
	     range = code_ranges_from(range->end)) {
		const struct loaded *owner = range->owner;

		/* Where there are relays, they have the only translations in the code. */
		for (size_t i = 0; owner->relayed.end && !range->is_island && i < owner->translation_count; i++) {
			const struct translation *each = &owner->translations[i];
			uintptr_t page = larger(align_down(each->start, page_size), larger(start, range->start));

			if (page < each->start + each->size && page < smaller(end, range->end))
				return page;
		}
	}
	return 0;
}

/* A relay and its site lie in different pages, and the one must not outlive the other. */
void code_will_change(uintptr_t start, size_t size)
{
	uintptr_t end = start + smaller(size, UINTPTR_MAX - start);

	for (struct code_range *range = code_ranges_from(start); range && range->start < end;
	     range = code_ranges_from(range->end))
		if (start < range->owner->relayed.end && end > range->owner->relayed.start)
			patch_retire_relays(range->owner);
}

static void destroy(struct loaded *loaded)
{
	FOR_EACH_ADDON (addon, code_removed)
		addon->code_removed(loaded);
	patch_release(loaded);
	view_drop(loaded);
	memory_give(loaded, sizeof *loaded + loaded->names_size);
}

/* Cuts the range out of one range. Should memory be short for a second piece, that piece is unknown code. */
static void cut(struct code_range *range, uintptr_t start, uintptr_t end)
{
	struct code_range whole = *range;

	patch_forget_sites(whole.owner, larger(start, whole.start), smaller(end, whole.end));
	code_ranges_delete(range);
	whole.owner->range_count--;
	if (whole.start < start)
		whole.owner->range_count +=
		        code_ranges_add((struct code_range){whole.start, start, whole.owner, false});
	if (end < whole.end)
		whole.owner->range_count += code_ranges_add((struct code_range){end, whole.end, whole.owner, false});
	if (!whole.owner->range_count)
		destroy(whole.owner);
}

void code_remove(uintptr_t start, size_t size)
{
	uintptr_t end = start + align_up(size, page_size);

	for (struct code_range *range = code_ranges_from(start); range && range->start < end;) {
		uintptr_t next = range->end;

		if (!range->is_island) {
			cut(range, start, end);
			__atomic_add_fetch(&generation, 1, __ATOMIC_RELEASE);
		}
		range = next < end ? code_ranges_from(next) : NULL;
	}
}

static void undo(uintptr_t start, size_t size, bool is_copy)
{
	uintptr_t end = start + align_up(size, page_size);

	for (struct code_range *range = code_ranges_from(start); range && range->start < end;
	     range = code_ranges_from(range->end)) {
		uintptr_t from = larger(start, range->start), to = smaller(end, range->end);

		if (range->is_island)
			continue;
		/* A site may end in the page after its patch's. That page stays as it is if a hook could go with it. */
		if (!is_copy && from > range->start && patch_is_site(from + 1) && !image_hook_count(sandbox.policy))
			from -= page_size;
		patch_undo(range->owner, from, to, is_copy);
	}
}

void code_restore(uintptr_t start, size_t size)
{
	undo(start, size, false);
}

void code_give_up(uintptr_t start, size_t size)
{
	/* Under guard exec such pages must not pass for code, and so can never run. */
	if (sandbox.settings->guard_exec && !sandbox.settings->audit)
		code_remove(start, size);
	else
		undo(start, size, true);
}
