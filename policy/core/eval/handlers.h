/* Handlers and hooks, as they lie in a compiled policy. The compiler has checked all of it, so the runtime need not. */
#pragma once

#include "policy/core/eval/image.h"

/* One for each different handler(...). A verdict's `result` is its number. */
struct image_handler {
	uint32_t text;     /* a string: the action, as written */
	uint32_t function; /* a string; the arguments follow it */
	uint32_t argument_count;
	uint32_t file;  /* where its struct handler_file starts in SECTION_HANDLER_FILES */
	uint32_t entry; /* the function's link-time address */
};

#define HANDLER_LIMIT 4096

/* A rule on a function or on the counter. It has no clauses. */
struct image_hook {
	uint32_t rule;
	uint32_t place; /* or HOOK_CYCLE_COUNTER */
	bool is_choosy; /* OBJECT does not start with a wildcard, so an object that it names should have the symbol */
};

#define HOOK_CYCLE_COUNTER UINT32_MAX
#define HOOK_LIMIT 256

/* A bit for each hook. */
struct hook_set {
	uint64_t words[HOOK_LIMIT / 64];
};

static inline void hook_set_add(struct hook_set *set, uint32_t hook)
{
	set->words[hook / 64] |= UINT64_C(1) << hook % 64;
}

static inline uint32_t image_handler_count(const struct policy_image *image)
{
	return image->sections[SECTION_HANDLERS].count;
}

static inline const struct image_handler *image_handler(const struct policy_image *image, uint32_t number)
{
	return (const struct image_handler *)image_section(image, SECTION_HANDLERS) + number;
}

static inline uint32_t image_hook_count(const struct policy_image *image)
{
	return image->sections[SECTION_HOOKS].count;
}

static inline const struct image_hook *image_hook(const struct policy_image *image, uint32_t number)
{
	return (const struct image_hook *)image_section(image, SECTION_HOOKS) + number;
}

/*
 * The first of these hooks whose conditions hold decides, and its number goes to *hook. If none holds, the call is
 * allowed, even in a whitelist.
 */
struct verdict policy_judge_hooks(const struct policy_image *image, const struct hook_set *hooks,
                                  struct witness *witness, uint32_t *hook);
