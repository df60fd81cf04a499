#include "sandboxd/addons/mvx/helpers.h"

#include "base/elf/symbols.h"
#include "policy/core/tables/rows.h"
#include "sandboxd/runtime/callers/walk.h"
#include "sandboxd/runtime/threads/addon.h"

#include <string.h>
#include <unistd.h>

#define KNOWN_FRAMES 128
#define DEEPEST_INTERCEPTOR 8 /* in frames; a static sanitizer's cannot be told from the program's */

enum owner {
	OWNER_PROGRAM = 1,
	OWNER_HELPER,
	OWNER_INTERCEPTOR, /* the next frame decides */
};

struct known_frames {
	uint64_t generation;
	struct known_frame {
		uintptr_t address;
		enum owner owner;
	} of[KNOWN_FRAMES];
};

static const char *const allocators[] = {"libjemalloc", "libtcmalloc", "libmimalloc", "libhardened_malloc", NULL};
static const char *const sanitizers[] = {"libasan", "libtsan", "liblsan", "libubsan", "libhwasan", "libclang_rt", NULL};
static const char *const sanitizer_names[] = {"__sanitizer", "__asan",  "__lsan",   "__tsan",
                                              "__msan",      "__ubsan", "__hwasan", NULL};
/* What a sanitizer puts at the bottom of each thread's stack, or round a call of the program's. */
static const char *const wrapper_names[] = {"ThreadStart",   "thread_start", "interceptor",
                                            "SignalHandler", "callback",     NULL};

static bool has_allocator, has_sanitizer;
static uintptr_t static_sanitizer; /* the code of the program, if it has one linked in */

static bool holds_any(const char *text, size_t length, const char *const *words)
{
	for (; *words; words++)
		for (size_t at = 0; at + strlen(*words) <= length; at++)
			if (memcmp(text + at, *words, strlen(*words)) == 0)
				return true;
	return false;
}

static bool is_named(const struct object *object, const char *const *names)
{
	return holds_any(object->soname, strlen(object->soname), names);
}

void helpers_note(struct loaded *loaded, bool is_private UNUSED)
{
	struct object *object = &loaded->object;
	const struct elf_file *file = *object->soname ? NULL : object_file(object);

	if (file && symbol_exists(file, "__sanitizer_set_report_path"))
		static_sanitizer = object->start;
	has_allocator |= is_named(object, allocators);
	has_sanitizer |= static_sanitizer || is_named(object, sanitizers);
}

static enum owner owner_in(struct object *object, struct position position)
{
	struct symbol symbol;

	if (is_named(object, allocators))
		return OWNER_HELPER;
	if (object->start != static_sanitizer && !is_named(object, sanitizers))
		return OWNER_PROGRAM;
	if (!frame_symbol(frame_cache(), position, object, &symbol))
		return object->start == static_sanitizer ? OWNER_INTERCEPTOR : OWNER_HELPER;

	const char *name = (const char *)symbol.name.at;

	return holds_any(name, symbol.name.left, sanitizer_names) && !holds_any(name, symbol.name.left, wrapper_names)
	               ? OWNER_HELPER
	               : OWNER_INTERCEPTOR;
}

static enum owner owner_of(struct position position)
{
	struct known_frames *known = ADDON_CACHE(mvx, 1, sizeof *known);
	struct known_frame unkept = {0}, *frame = known ? &known->of[position.address % KNOWN_FRAMES] : &unkept;

	if (known && known->generation != objects_generation())
		*known = (struct known_frames){.generation = objects_generation()};
	if (frame->address == position.address && frame->owner)
		return frame->owner;
	objects_lock();

	struct object *object = object_at(position_inside(position));

	*frame = (struct known_frame){position.address, object ? owner_in(object, position) : OWNER_PROGRAM};
	objects_unlock();
	return frame->owner;
}

bool helper_is_at(uintptr_t address)
{
	return (has_allocator || has_sanitizer) && owner_of((struct position){address, false}) == OWNER_HELPER;
}

__attribute__((noinline)) static bool stack_shows_helper(const struct call *call)
{
	bool is_write = call->id == CALL_write || call->id == CALL_writev;
	unsigned interceptors = 0;
	struct walk walk;

	for (walk_start(&walk, call); walk.status == WALK_FRAME; walk_next(&walk)) {
		/* A sanitizer writes its report itself. Through the C library, it flushes the program's streams. */
		if (walk.frame.home == HOME_C_LIBRARY && is_write && (int)call->arguments[0] != STDERR_FILENO)
			return false;
		if (walk.frame.home == HOME_C_LIBRARY)
			continue;

		enum owner owner = owner_of(walk.position);

		if (owner != OWNER_INTERCEPTOR || ++interceptors == DEEPEST_INTERCEPTOR)
			return owner == OWNER_HELPER;
	}
	return false;
}

/* An allocator uses a descriptor only just after it has opened it, so a server's busiest calls need no walk. */
bool helper_makes(const struct call *call)
{
	const struct call_row *row = &call_rows[call->id];

	return (has_sanitizer || (has_allocator && (!row->descriptors || row->path_count))) && stack_shows_helper(call);
}
