/*
 * Runs the rewriter on a new mapping: gives it memory, enters the sites in the caller bitmap, and applies the patches.
 * After any failure the sites stay on the trap. unpatch.c takes patches back.
 */
#include "base/raw.h"
#include "guards/caller_bitmap.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/empty_parts.h"
#include "sandboxd/runtime/code/file_view.h"
#include "sandboxd/runtime/code/islands.h"
#include "sandboxd/runtime/code/known_sites.h"
#include "sandboxd/runtime/code/lane_table.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define UNPACKING_ROOM (20UL << 10) /* on the stack; enough for the C library's patch list */

FROZEN uint32_t *caller_bitmap;
struct site_counts code_sites;

static bool host_refuses;

/*
 * Only the sandbox's first program fails if it cannot map page zero. A later one may have lost the privilege, and then
 * gets trampolines, which enforce the same policy.
 */
static void start_zpoline(void)
{
	int error = cpu_zpoline_start();
	char byte;

	sandbox.has_page_zero = !error;
	if (!sandbox.is_first)
		return;
	if (error == -EOPNOTSUPP)
		sandbox_fail("--rewrite zpoline is for x86-64 only", error);
	if (error)
		sandbox_fail("--rewrite zpoline needs page zero, which this host refuses (vm.mmap_min_addr is not 0); "
		             "--rewrite auto needs no such thing",
		             error);
	if (program_read(&byte, 0, 1) == 0)
		report_message(
		        "this CPU has no protection keys, so under --rewrite zpoline a null pointer can be read");
}

int code_start(void)
{
	if (sandbox.settings->rewrite == REWRITE_ZPOLINE)
		start_zpoline();
	caller_bitmap = memory_reserve(BITMAP_POOL_SIZE);
	return caller_bitmap ? caller_bitmap_start(caller_bitmap) : -ENOMEM;
}

bool patch_is_site(uintptr_t resume)
{
	return caller_bitmap_has(caller_bitmap, resume);
}

int patch_admit(uintptr_t resume)
{
	return caller_bitmap_add(caller_bitmap, &resume, 1);
}

void patch_expel(uintptr_t resume)
{
	int error = caller_bitmap_remove(caller_bitmap, &resume, 1);

	if (error)
		sandbox_fail("cannot update the caller bitmap", error);
}

static void *keep(const void *array, size_t size)
{
	void *copy = memory_take(size);

	return copy ? memcpy(copy, array, size) : NULL;
}

/* Takes the result of making an island executable. */
static bool host_permits(long error)
{
	if (error == -EACCES || error == -EPERM) {
		host_refuses = true;
		if (sandbox.is_first)
			report_message("this host forbids making memory executable, so calls are trapped instead of "
			               "rewritten: the policy holds, but calls are slower");
	}
	return !error;
}

/* Makes the code writable, and has the kernel copy each run of pages that will be patched in one go. */
static bool open_code(const struct loaded *loaded, const struct rewrite *rewrite)
{
	if (RAW(mprotect, loaded->object.start, loaded->object.end - loaded->object.start, PROT_READ | PROT_WRITE) < 0)
		return false;
	for (size_t i = 0; i < rewrite->patched;) {
		uintptr_t start = align_down(rewrite->resumes[i] - 1, page_size), end = start + page_size;

		for (; i < rewrite->patched && rewrite->resumes[i] <= end + page_size; i++)
			end = align_up(rewrite->resumes[i], page_size);
		RAW(madvise, start, end - start, MADV_POPULATE_WRITE);
	}
	return true;
}

static void close_code(const struct loaded *loaded)
{
	long error = RAW(mprotect, loaded->object.start, loaded->object.end - loaded->object.start, loaded->protection);

	if (error)
		sandbox_fail("cannot make rewritten code executable; try --rewrite trap", error);
}

/*
 * Code that was not searched has no page mapped yet. Copying its pages before the trampolines' writer reads them spares
 * the kernel from mapping each one and then replacing it. Writable code must be able to become executable again, so
 * the islands try that first.
 */
static bool open_code_early(const struct loaded *loaded, const struct rewrite *rewrite, bool *is_open)
{
	if (!loaded->islands->start || !host_permits(islands_protect(loaded, PROT_EXEC)) ||
	    islands_protect(loaded, PROT_READ | PROT_WRITE) < 0)
		return false;
	*is_open = open_code(loaded, rewrite);
	return *is_open;
}

static bool build_islands(struct loaded *loaded, struct rewrite *rewrite, bool *is_open)
{
	const struct rewrite_target target = {(uintptr_t)lane_entry, lane_is_constant};

	loaded->translations_size = rewrite->translation_count * sizeof *rewrite->translations;
	loaded->translations = rewrite->translations = memory_take(loaded->translations_size);
	if (!loaded->translations)
		return false;
	memory_populate(loaded->translations, loaded->translations_size);
	islands_place(loaded, rewrite);
	if (!rewrite->sites && !open_code_early(loaded, rewrite, is_open))
		return false;
	rewrite_emit(rewrite, &target);
	if (!rewrite->patched)
		return false;
	loaded->translation_count = rewrite->translation_count;
	return host_permits(islands_protect(loaded, PROT_EXEC));
}

static void keep_relays(struct loaded *loaded, struct bounds span)
{
	if (!loaded->islands[FOR_RELAYS].start)
		return;
	loaded->relayed = (struct bounds){align_down(span.start, page_size), align_up(span.end, page_size)};
	for (const struct translation *each = loaded->translations;
	     each < loaded->translations + loaded->translation_count; each++)
		if (each->start >= span.start && each->start < span.end)
			cpu_clean_code((uint8_t *)each->start, each->size);
}

static bool switch_over(struct loaded *loaded, const struct rewrite *rewrite, bool *is_open)
{
	loaded->resumes = keep(rewrite->resumes, rewrite->patched * sizeof *rewrite->resumes);
	loaded->returns = keep(sandbox.has_page_zero ? rewrite->resumes : rewrite->returns,
	                       rewrite->patched * sizeof *rewrite->returns);
	loaded->resume_count = rewrite->patched;
	if (!loaded->resumes || !loaded->returns ||
	    caller_bitmap_add(caller_bitmap, loaded->returns, loaded->resume_count) < 0)
		return false;
	*is_open = *is_open || open_code(loaded, rewrite);
	if (!*is_open) {
		patch_forget_sites(loaded, loaded->object.start, loaded->object.end);
		return false;
	}
	if (sandbox.has_page_zero)
		for (size_t i = 0; i < rewrite->patched; i++)
			cpu_zpoline_patch(rewrite->resumes[i]);
	else
		rewrite_apply(rewrite);
	for (size_t i = 0; i < rewrite->patched; i++)
		cpu_clean_code((uint8_t *)rewrite->resumes[i] - CPU_CALL_SIZE, CPU_CALL_SIZE);
	keep_relays(loaded, rewrite->relayed);
	cpu_sync_code();
	return true;
}

static void carry_out(struct loaded *loaded, struct rewrite *rewrite)
{
	bool is_open = false;
	bool done = rewrite->patched && (sandbox.has_page_zero || build_islands(loaded, rewrite, &is_open)) &&
	            switch_over(loaded, rewrite, &is_open);

	if (is_open)
		close_code(loaded);
	if (!done)
		patch_release(loaded);
	code_sites.found += rewrite->found;
	code_sites.patched += done ? rewrite->patched : 0;
}

struct job {
	struct loaded *loaded;
	struct code code;
	const struct code_file *file;
};

/* Not inlined, so that a search does not run below this function's large frame. */
__attribute__((noinline)) static bool patch_from_list(const struct job *job, const void *list)
{
	_Alignas(16) char room[UNPACKING_ROOM];
	struct arena scratch = {.base = room, .size = sizeof room};
	struct rewrite rewrite;

	if (rewrite_unpack(&rewrite, &job->code, &scratch, list) < 0)
		return false;
	carry_out(job->loaded, &rewrite);
	return true;
}

static void patch_with_scratch(const struct job *job, const void *list)
{
	size_t size = rewrite_scratch_size(&job->code);
	struct arena scratch = {.base = memory_map(size), .size = size};
	struct rewrite rewrite;

	if (!scratch.base)
		return;
	if (list ? rewrite_unpack(&rewrite, &job->code, &scratch, list) == 0
	         : rewrite_list_patches(&rewrite, &job->code, &scratch) == 0) {
		if (!list)
			known_sites_add(&job->code, &job->file->status, &rewrite);
		carry_out(job->loaded, &rewrite);
	}
	memory_unmap(scratch.base, size);
}

/* Scratch memory and a view of the file are mapped only for code that needs them, which is rare. */
static long run_job(void *context)
{
	struct job *job = context;
	const void *list = known_sites_find(&job->code, &job->file->status);

	if (list) {
		if (!patch_from_list(job, list))
			patch_with_scratch(job, list);
		return 0;
	}
	job->code.empty_parts = empty_parts_of(&job->code, job->file->fd);
	job->code.first_candidate = rewrite_first_candidate(&job->code);
	if (job->code.first_candidate < job->code.size &&
	    view_complete(&job->loaded->file, job->file->fd, (size_t)job->file->status.st_size))
		patch_with_scratch(job, NULL);
	return 0;
}

/*
 * Only code that the runtime or a dynamic loader maps is rewritten, since the CPU will run it directly. Code that a
 * program maps by itself may be input for a translator such as valgrind, which could not follow a jump into a
 * trampoline. While the runtime maps the program, no call is in progress and `resume` is 0.
 */
static bool is_mapped_by_loader(void)
{
	uintptr_t resume = registers_pc(&thread_self()->registers);
	const struct object *caller = resume ? object_at(resume - CPU_CALL_SIZE) : NULL;

	/* A loader that was run as a program is not marked as one, so it is recognised by its soname. */
	return !resume || (caller && (caller->is_loader || strncmp(caller->soname, "ld-", 3) == 0));
}

void patch_object(struct loaded *loaded, const struct code *code, const struct code_file *file)
{
	if (sandbox.settings->rewrite != REWRITE_TRAP && !host_refuses && is_mapped_by_loader())
		foreign_call(run_job, &(struct job){loaded, *code, file});
}
