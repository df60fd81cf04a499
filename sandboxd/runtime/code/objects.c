/* Creates and destroys the objects, and finds the object or the translation for an address. */
#include "base_arch.h"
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

void code_next_generation(void)
{
	__atomic_add_fetch(&generation, 1, __ATOMIC_RELEASE);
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

struct object *object_at(uintptr_t address)
{
	const struct code_range *range = code_ranges_at(address);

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
	return translation_in(code_ranges_at(address), address);
}

uintptr_t objects_native_address(uintptr_t address)
{
	struct code_range range;

	/*
	 * This path needs no lock. The calling thread was running in this island, so the island's translations are
	 * complete, and another thread frees them only along with the code that this one would return to.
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

	if (!file->segments || !elf_soname(file, fd, soname, sizeof soname))
		soname[0] = '\0';
	if (file->segments)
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
	code_next_generation();
	return loaded;
}

void code_add_vdso(const char *name, const void *bytes, size_t size)
{
	struct elf_file file;

	if (elf_open(&file, bytes, size) == 0)
		create(name, &file, -1, (uintptr_t)bytes, size, 0);
}

struct loaded *code_add(const struct code_file *source, uintptr_t start, size_t size, uint64_t offset, int protection,
                        bool is_private)
{
	int fd = source->fd;
	char name[PATH_MAX];
	const char *path = source->path;
	uint8_t head[VIEW_HEAD_SIZE];
	struct elf_file file = {0};
	/*
	 * A second mapping of a library misleads programs that look for the library in /proc/self/maps, so the view is
	 * kept only if stacks will be walked.
	 */
	bool keeps_view = sandbox.settings->walks_stacks;

	if (!S_ISREG(source->status.st_mode))
		return NULL;
	if (!path)
		path = name_for_rules(&runtime_task, fd, fd, name) < 0 ? "" : name;

	size_t file_size = (size_t)source->status.st_size;
	bool is_elf = keeps_view ? view_open(&file, fd, file_size) : view_open_headers(&file, fd, file_size, head);
	struct loaded *loaded = create(path, &file, fd, start, size, offset);

	if (!loaded) {
		memory_unmap((void *)file.bytes, file.size);
		return NULL;
	}
	loaded->protection = protection;
	loaded->device = source->status.st_dev;
	loaded->inode = source->status.st_ino;
	if (is_elf && offset < file_size && is_private &&
	    (protection & ~CPU_CODE_PROTECTIONS) == (PROT_READ | PROT_EXEC))
		patch_object(loaded,
		             &(struct code){.file = &loaded->file,
		                            .offset = offset,
		                            .start = (uint8_t *)start,
		                            .size = smaller(size, file_size - offset),
		                            .cpu = &CPU_REWRITER},
		             source);
	FOR_EACH_ADDON (addon, code_added) {
		if (is_elf)
			view_complete(&loaded->file, fd, file_size);
		addon->code_added(loaded, is_private);
	}
	if (!keeps_view)
		view_drop(loaded);
	return loaded;
}

void code_destroy(struct loaded *loaded)
{
	FOR_EACH_ADDON (addon, code_removed)
		addon->code_removed(loaded);
	patch_release(loaded);
	view_drop(loaded);
	memory_give(loaded, sizeof *loaded + loaded->names_size);
}
