/* Gives the rewriter its memory, and switches a mapping over to the trampolines. Any failure leaves it on the trap. */
#include "base/raw.h"
#include "guards/caller_bitmap.h"
#include "sandboxd/runtime/code/code.h"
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

#define MADVISE_DONTNEED_LOCKED 24
#define UNDONE (1UL << 63) /* marks a resume address whose page has the file's bytes again */

FROZEN uint32_t *caller_bitmap; /* the fast lane reads it */
struct site_counts code_sites;

static bool host_refuses;

/* A later program of the sandbox may have lost the right to page zero. It gets trampolines, which protect no less. */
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

static bool build_islands(struct loaded *loaded, struct rewrite *rewrite)
{
	const struct rewrite_target target = {(uintptr_t)lane_entry, lane_is_constant};

	loaded->translations_size = rewrite->translation_count * sizeof *rewrite->translations;
	loaded->translations = rewrite->translations = memory_take(loaded->translations_size);
	if (!loaded->translations)
		return false;
	memory_populate(loaded->translations, loaded->translations_size);
	islands_place(loaded, rewrite);
	rewrite_emit(rewrite, &target);
	if (!rewrite->patched)
		return false;

	long error = islands_protect(loaded);

	if (error == -EACCES || error == -EPERM) {
		host_refuses = true;
		if (sandbox.is_first)
			report_message("this host forbids making memory executable, so calls are trapped instead of "
			               "rewritten: the policy holds, but calls are slower");
	}
	loaded->translation_count = rewrite->translation_count;
	return !error;
}

/* Has the kernel copy each run of pages that are about to be patched in one go, rather than fault by fault. */
static void copy_pages(const struct rewrite *rewrite)
{
	for (size_t i = 0; i < rewrite->patched;) {
		uintptr_t start = align_down(rewrite->resumes[i] - 1, page_size), end = start + page_size;

		for (; i < rewrite->patched && rewrite->resumes[i] <= end + page_size; i++)
			end = align_up(rewrite->resumes[i], page_size);
		memory_populate((void *)start, end - start);
	}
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

static bool switch_over(struct loaded *loaded, const struct rewrite *rewrite)
{
	size_t size = loaded->object.end - loaded->object.start;

	loaded->resumes = keep(rewrite->resumes, rewrite->patched * sizeof *rewrite->resumes);
	loaded->returns = keep(sandbox.has_page_zero ? rewrite->resumes : rewrite->returns,
	                       rewrite->patched * sizeof *rewrite->returns);
	loaded->resume_count = rewrite->patched;
	if (!loaded->resumes || !loaded->returns ||
	    caller_bitmap_add(caller_bitmap, loaded->returns, loaded->resume_count) < 0)
		return false;
	if (RAW(mprotect, loaded->object.start, size, PROT_READ | PROT_WRITE) < 0) {
		patch_forget_sites(loaded, loaded->object.start, loaded->object.end);
		return false;
	}
	copy_pages(rewrite);
	if (sandbox.has_page_zero)
		for (size_t i = 0; i < rewrite->patched; i++)
			cpu_zpoline_patch(rewrite->resumes[i]);
	else
		rewrite_apply(rewrite);
	for (size_t i = 0; i < rewrite->patched; i++)
		cpu_clean_code((uint8_t *)rewrite->resumes[i] - CPU_CALL_SIZE, CPU_CALL_SIZE);
	keep_relays(loaded, rewrite->relayed);
	cpu_sync_code();

	long error = RAW(mprotect, loaded->object.start, size, loaded->protection);

	if (error)
		sandbox_fail("cannot make rewritten code executable; try --rewrite trap", error);
	return true;
}

struct job {
	struct loaded *loaded;
	const struct code *code;
	const struct stat *file;
	struct arena scratch;
};

static long run_job(void *context)
{
	struct job *job = context;
	struct rewrite rewrite;

	if (known_sites_get(&rewrite, job->code, job->file, &job->scratch) < 0)
		return 0;

	bool done = rewrite.patched && (sandbox.has_page_zero || build_islands(job->loaded, &rewrite)) &&
	            switch_over(job->loaded, &rewrite);

	if (!done)
		patch_release(job->loaded);
	code_sites.found += rewrite.found;
	code_sites.patched += done ? rewrite.patched : 0;
	return 0;
}

/*
 * What a dynamic loader maps, the CPU will run. Code that a program maps by itself may be input for a translator such
 * as valgrind, which could not follow a jump into a trampoline. The runtime maps the program before there is a site.
 */
static bool is_mapped_by_loader(void)
{
	uintptr_t resume = registers_pc(&thread_self()->registers);
	const struct object *caller = resume ? object_at(resume - CPU_CALL_SIZE) : NULL;

	/* The name tells a loader that was run as a program. */
	return !resume || (caller && (caller->is_loader || strncmp(caller->soname, "ld-", 3) == 0));
}

void patch_object(struct loaded *loaded, const struct code *code, const struct stat *file)
{
	if (sandbox.settings->rewrite == REWRITE_TRAP || host_refuses || !is_mapped_by_loader())
		return;

	size_t size = rewrite_scratch_size(code);
	struct job job = {loaded, code, file, {.base = memory_map(size), .size = size}};

	if (job.scratch.base)
		foreign_call(run_job, &job);
	memory_unmap(job.scratch.base, size);
}

static uintptr_t site_of(const struct loaded *loaded, size_t index)
{
	return (loaded->resumes[index] & ~UNDONE) - CPU_CALL_SIZE;
}

void patch_forget_sites(const struct loaded *loaded, uintptr_t start, uintptr_t end)
{
	size_t first = 0, count = 0;

	while (first < loaded->resume_count && site_of(loaded, first) < start)
		first++;
	while (first + count < loaded->resume_count && site_of(loaded, first + count) < end)
		count++;

	long error = count ? caller_bitmap_remove(caller_bitmap, loaded->returns + first, count) : 0;

	if (error)
		sandbox_fail("cannot update the caller bitmap", error);
}

/* Each page only once: after that, what differs from the file is the program's own work. The sites keep their bits,
 * since a thread may be in their trampolines. */
void patch_undo(struct loaded *loaded, uintptr_t start, uintptr_t end, bool is_copy)
{
	uintptr_t undone = 0;

	for (size_t i = 0; i < loaded->resume_count; i++) {
		uintptr_t page = align_down(site_of(loaded, i), page_size);

		if (page < start || page >= end || loaded->resumes[i] & UNDONE)
			continue;
		if (!is_copy && page != undone && RAW(madvise, page, page_size, MADV_DONTNEED) < 0)
			RAW(madvise, page, page_size, MADVISE_DONTNEED_LOCKED);
		undone = page;
		loaded->resumes[i] |= UNDONE;
	}
}

/* A thread that is in such a call must not return by the relay. It faults in the island, and is sent on from there. */
void patch_retire_relays(struct loaded *loaded)
{
	const struct island *island = &loaded->islands[FOR_RELAYS];

	if (!loaded->relayed.end)
		return;
	loaded->relayed = (struct bounds){0};
	for (size_t i = 0; i < loaded->resume_count; i++) {
		uintptr_t page = align_down(site_of(loaded, i), page_size);

		if (loaded->returns[i] - (uintptr_t)island->start < island->size)
			patch_undo(loaded, page, page + page_size, false);
	}
	RAW(mprotect, island->start, island->size, PROT_NONE);
}

void patch_release(struct loaded *loaded)
{
	islands_release(loaded);
	memory_give(loaded->translations, loaded->translations_size);
	memory_give(loaded->resumes, loaded->resume_count * sizeof *loaded->resumes);
	memory_give(loaded->returns, loaded->resume_count * sizeof *loaded->returns);
	loaded->translations = NULL;
	loaded->resumes = loaded->returns = NULL;
	loaded->translation_count = loaded->resume_count = 0;
}
