#include "sandboxd/runtime/guards/mappings.h"

#include "base/raw.h"
#include "guards/exec.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/code_ranges.h"
#include "sandboxd/runtime/code/empty_parts.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/addon.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

/* What the kernel answers for sealed memory. */
#define REFUSED (-EPERM)

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* What a range of addresses holds, for a call that wants to change it. */
enum claim {
	CLAIM_REFUSED,
	CLAIM_DATA,
	/* objects_lock() is then held, so that no thread sees the runtime's map of code differ from the kernel's. */
	CLAIM_CODE,
};

static enum claim claim(uintptr_t start, size_t size)
{
	if (memory_overlaps_zone(start, size) || (start < page_size && size && sandbox.has_page_zero))
		return CLAIM_REFUSED;
	if (code_ranges_surely_miss(start, size))
		return CLAIM_DATA;
	objects_lock();

	enum overlap overlap = code_overlap(start, size);

	if (overlap == OVERLAP_CODE)
		return CLAIM_CODE;
	objects_unlock();
	return overlap == OVERLAP_ISLAND ? CLAIM_REFUSED : CLAIM_DATA;
}

bool mappings_is_reserved(uintptr_t start, size_t size)
{
	enum claim found = claim(start, size);

	if (found == CLAIM_CODE)
		objects_unlock();
	return found == CLAIM_REFUSED;
}

/* Makes a call that replaces what the range holds. */
static long replace(struct call *call, uintptr_t start, size_t size)
{
	enum claim found = claim(start, size);

	if (found == CLAIM_CODE)
		code_will_change(start, size);

	long result = found == CLAIM_REFUSED ? REFUSED : call_forward(call);

	if (found == CLAIM_CODE) {
		if (!raw_failed(result) && call->id == CALL_mmap && call->arguments[3] & MAP_ANONYMOUS)
			code_give_up(start, size);
		else if (!raw_failed(result))
			code_remove(start, size);
		objects_unlock();
	}
	return result;
}

/* The zone is not reserved, so the kernel may put a mapping of many terabytes across it. */
static long map_outside_zone(struct call *call)
{
	size_t size = align_up(call->arguments[1], page_size);

	for (unsigned tries = 0; tries < 2; tries++) {
		long result = call_forward(call);

		if (raw_failed(result) || !memory_overlaps_zone((uintptr_t)result, size))
			return result;
		RAW(munmap, result, size);
		call->arguments[0] = sandbox.runtime_lowest - smaller(size, sandbox.runtime_lowest);
	}
	return -ENOMEM;
}

long make_mmap(struct call *call)
{
	uintptr_t hint = call->arguments[0];
	size_t size = call->arguments[1];
	int protection = (int)call->arguments[2], flags = (int)call->arguments[3], fd = (int)call->arguments[4];
	bool is_code = protection & PROT_EXEC && !(flags & MAP_ANONYMOUS);

	long refusal = is_code && sandbox.settings->guard_exec && exec_guard_refuses_file(fd)
	                       ? guards_refuse_code(call, NULL)
	                       : 0;

	if (refusal)
		return refusal;
	if (hint && memory_overlaps_zone(hint, size)) {
		if (flags & MAP_FIXED_NOREPLACE)
			return -EEXIST;
		call->arguments[0] = flags & MAP_FIXED ? hint : 0;
	}

	long result = flags & MAP_FIXED ? replace(call, hint, size) : map_outside_zone(call);
	struct code_file file = {.fd = fd};

	if (!raw_failed(result) && is_code && RAW(fstat, fd, &file.status) == 0) {
		empty_parts_prepare(align_up(size, page_size));
		objects_lock();
		code_add(&file, (uintptr_t)result, align_up(size, page_size), call->arguments[5], protection,
		         (flags & MAP_TYPE) == MAP_PRIVATE);
		objects_unlock();
	}
	return result;
}

long make_munmap(struct call *call)
{
	return replace(call, call->arguments[0], call->arguments[1]);
}

long make_mprotect(struct call *call)
{
	uintptr_t start = call->arguments[0];
	size_t size = call->arguments[1];
	int protection = (int)call->arguments[2];
	enum claim found = claim(start, size);

	if (found == CLAIM_REFUSED)
		return REFUSED;

	bool has_code = found == CLAIM_CODE;
	bool refused = sandbox.settings->guard_exec && size &&
	               exec_guard_refuses_protection(protection, has_code, has_code && code_covers(start, size));

	if (has_code && (!refused || sandbox.settings->audit) && protection & PROT_WRITE) {
		code_will_change(start, size);
		code_restore(start, size);
	}
	if (has_code)
		objects_unlock();

	long refusal = refused ? guards_refuse_code(call, NULL) : 0;

	if (refusal)
		return refusal;
	code_protected(start, size);

	long result = call_forward(call);

	if (!result && has_code) {
		FOR_EACH_ADDON (addon, code_protected)
			addon->code_protected(start, size, protection);
	}
	return result;
}

long make_mremap(struct call *call)
{
	uintptr_t start = call->arguments[0], target = call->arguments[4];
	size_t size = call->arguments[1], new_size = call->arguments[2];
	bool fixed = call->arguments[3] & MREMAP_FIXED;

	/* A size of zero asks for a second mapping of what is there. */
	if (mappings_is_reserved(start, size ? size : 1) || (fixed && mappings_is_reserved(target, new_size)))
		return REFUSED;
	if (code_ranges_surely_miss(start, size) && (!fixed || code_ranges_surely_miss(target, new_size)))
		return call_forward(call);
	objects_lock();
	if (code_overlap(start, size) == OVERLAP_NOTHING &&
	    (!fixed || code_overlap(target, new_size) == OVERLAP_NOTHING)) {
		objects_unlock();
		return call_forward(call);
	}
	code_will_change(start, size);
	if (fixed)
		code_will_change(target, new_size);
	/* Patched code jumps by distance, and so cannot move. */
	code_restore(start, size);

	long result = call_forward(call);

	if (!raw_failed(result)) {
		size_t kept = (uintptr_t)result == start ? smaller(align_up(new_size, page_size), size) : 0;

		code_remove(start + kept, size - kept);
		if (fixed)
			code_give_up(target, new_size);
	}
	objects_unlock();
	return result;
}

/* The first page of the range whose relays this advice would wipe out, or 0. */
static uintptr_t dropped_relays(uintptr_t start, size_t size, int advice)
{
	if ((advice != MADV_DONTNEED && advice != MADV_DONTNEED_LOCKED) || start % page_size ||
	    claim(start, size) != CLAIM_CODE)
		return 0;

	uintptr_t page = code_relay_page(start, size);

	objects_unlock();
	return page;
}

bool mappings_drops_relays(uintptr_t start, size_t size, int advice)
{
	return dropped_relays(start, size, advice);
}

/*
 * Skips the pages that hold relays, since a thread may be running one. The rest of such a page is still the file's
 * bytes, so the program sees no difference.
 */
static long advise_around_relays(const struct call *call)
{
	struct call part = *call;
	uintptr_t *start = &part.arguments[0];
	size_t left = call->arguments[1];

	for (uintptr_t page; (page = dropped_relays(*start, left, (int)call->arguments[2]));) {
		part.arguments[1] = page - *start;

		long error = call_forward(&part);

		if (error)
			return error;
		left -= smaller(left, page + page_size - *start);
		*start = page + page_size;
	}
	part.arguments[1] = left;
	return call_forward(&part);
}

long make_range(struct call *call)
{
	enum claim found = claim(call->arguments[0], call->arguments[1]);
	bool advises_code = found == CLAIM_CODE && call->id == CALL_madvise;

	if (advises_code && (int)call->arguments[2] == MADV_GUARD_INSTALL)
		code_will_change(call->arguments[0], call->arguments[1]);
	if (found == CLAIM_CODE)
		objects_unlock();
	/* A child would lack this code, and could map other memory there that would pass for it. */
	if (advises_code && sandbox.settings->guard_exec && (int)call->arguments[2] == MADV_DONTFORK)
		return REFUSED;
	if (advises_code)
		return advise_around_relays(call);
	return found == CLAIM_REFUSED ? REFUSED : call_forward(call);
}

long make_shmat(struct call *call)
{
	uintptr_t start = align_down(call->arguments[1], page_size);
	struct shmid_ds segment;

	if (!start)
		return call_forward(call);

	long error = RAW(shmctl, (int)call->arguments[0], IPC_STAT, &segment);

	return error < 0 ? error : replace(call, start, segment.shm_segsz);
}
