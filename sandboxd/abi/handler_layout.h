/* A handler's shared object, as the compiler lays it out in a policy image for the runtime to map. */
#pragma once

#include "policy/core/eval/handlers.h"

#define HANDLER_SEGMENTS 8

/* What a handler may call, by its name in detox/handler.h. */
/* clang-format off */
#define HANDLER_IMPORTS(X) \
	X(detox_name) X(detox_operation) X(detox_get) X(detox_argument) X(detox_path) X(detox_copy) X(detox_site) \
	X(detox_backtrace) X(detox_describe) X(detox_set) X(detox_set_argument) X(detox_set_path) X(detox_allow) \
	X(detox_perform) X(detox_deny) X(detox_syscall6) X(detox_syscall_blocking6) X(detox_read) X(detox_write) \
	X(detox_read_string) X(detox_allocate) X(detox_free) X(detox_shared) X(detox_lock) X(detox_unlock) \
	X(detox_log) X(memchr) X(memcmp) X(memcpy) X(memmove) X(memset) X(strchr) X(strcmp) X(strlen) X(strncmp) \
	X(strnlen) X(strrchr) X(detox_given_path)
/* clang-format on */

enum {
	FIXUP_FROM_ZERO,
	FIXUP_FROM_BASE,
	FIXUP_FROM_IMPORT, /* plus its place in HANDLER_IMPORTS */
};

/* The word at `address` becomes `addend` plus what `from` names. */
struct handler_fixup {
	uint32_t address;
	uint32_t from;
	uint64_t addend;
};

/* Whole pages, of which the first `filled` bytes lie at `offset` from the struct handler_file. */
struct handler_segment {
	uint32_t address, size;
	uint32_t offset, filled;
	uint32_t protection;
};

/*
 * A handler's shared object, as the compiler has laid it out. It starts on a page, and so do its segments, so that its
 * code can be mapped from here.
 */
struct handler_file {
	uint32_t number; /* from 0 */
	uint32_t size;   /* in memory */
	uint32_t init;   /* detox_init's address, or 0 */
	uint32_t relro, relro_size;
	bool uses_vectors;
	uint32_t segment_count;
	struct handler_segment segments[HANDLER_SEGMENTS];
	uint32_t fixups, fixup_count; /* where they lie, from here */
};

static inline const struct handler_file *image_handler_file(const struct policy_image *image, uint32_t handler)
{
	const char *files = image_section(image, SECTION_HANDLER_FILES);

	return (const struct handler_file *)(files + image_handler(image, handler)->file);
}

/* The files are numbered in the order of their first handlers. */
static inline uint32_t image_handler_file_count(const struct policy_image *image)
{
	uint32_t count = 0;

	for (uint32_t handler = 0; handler < image_handler_count(image); handler++)
		count = larger(count, image_handler_file(image, handler)->number + 1);
	return count;
}
