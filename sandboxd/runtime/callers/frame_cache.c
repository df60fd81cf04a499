/* Each thread's cache of what frames.c has found out about an address. */
#include "sandboxd/runtime/callers/frames.h"
#include "sandboxd/runtime/threads/cache.h"

/* Each set holds two entries, the newer first. */
enum {
	FRAME_SET_BITS = 7,
	MATCH_SET_BITS = 7,
	SYMBOL_SET_BITS = 6
};

struct cached_frame {
	uint64_t key;
	uint64_t generation;
	struct frame frame;
};

struct cached_match {
	uint64_t key;
	uint64_t generation;
	uint32_t place;
	uint8_t match;
};

struct cached_symbol {
	uint64_t key;
	uint64_t generation;
	uint64_t start, end;
	uint64_t name_offset, name_length; /* in the file; no length if the function has no name */
};

struct frame_cache {
	/*
	 * objects_generation() plus 1, so that it never matches a zeroed entry. It is read before the objects are: an
	 * entry that a concurrent dlclose() outdates then carries the old generation, and is not used again.
	 */
	uint64_t generation;
	struct cached_frame frames[1 << FRAME_SET_BITS][2];
	struct cached_match matches[1 << MATCH_SET_BITS][2];
	struct cached_symbol symbols[1 << SYMBOL_SET_BITS][2];
};

struct frame_cache *frame_cache(void)
{
	struct frame_cache *cache = thread_cache(THREAD_CACHE_CALLERS, sizeof *cache);

	if (cache)
		cache->generation = objects_generation() + 1;
	return cache;
}

/* Only addresses with the top bit clear are cached. */
static uint64_t key_of(struct position position)
{
	return position.address ^ (uint64_t)!position.is_return << 63;
}

static size_t set_of(uint64_t key, unsigned bits)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

void frame_describe(struct frame_cache *cache, struct position position, struct frame *frame)
{
	if (UNLIKELY(!cache || position.address >> 63)) {
		frame_learn(position, frame);
		return;
	}

	uint64_t key = key_of(position);
	struct cached_frame *set = cache->frames[set_of(key, FRAME_SET_BITS)];

	for (unsigned way = 0; way < 2; way++) {
		if (set[way].key == key && set[way].generation == cache->generation) {
			*frame = set[way].frame;
			return;
		}
	}
	frame_learn(position, frame);
	set[1] = set[0];
	set[0] = (struct cached_frame){key, cache->generation, *frame};
}

enum match frame_match(struct frame_cache *cache, struct position position, uint32_t place)
{
	if (UNLIKELY(!cache || position.address >> 63))
		return frame_learn_match(position, place);

	uint64_t key = key_of(position);
	struct cached_match *set = cache->matches[set_of(key + place, MATCH_SET_BITS)];

	for (unsigned way = 0; way < 2; way++)
		if (set[way].key == key && set[way].place == place && set[way].generation == cache->generation)
			return set[way].match;
	set[1] = set[0];
	set[0] = (struct cached_match){key, cache->generation, place, frame_learn_match(position, place)};
	return set[0].match;
}

bool frame_symbol(struct frame_cache *cache, struct position position, struct object *object, struct symbol *symbol)
{
	const struct elf_file *file = object_file(object);
	uint64_t key = position_inside(position);

	if (!file || !cache)
		return file && symbol_at(file, key - object->bias, symbol);

	/* The caller holds objects_lock(), so the generation cannot change. */
	uint64_t generation = objects_generation() + 1;
	struct cached_symbol *set = cache->symbols[set_of(key, SYMBOL_SET_BITS)];
	struct cached_symbol *entry = &set[set[0].key != key];

	if (entry->key != key || entry->generation != generation) {
		set[1] = set[0];
		entry = set;
		*entry = (struct cached_symbol){.key = key, .generation = generation};
		if (symbol_at(file, key - object->bias, symbol))
			*entry = (struct cached_symbol){key,
			                                generation,
			                                symbol->start,
			                                symbol->end,
			                                symbol->name.at - file->bytes,
			                                symbol->name.left};
	}

	struct cursor rest = cursor_after((struct cursor){.at = file->bytes, .left = file->size}, entry->name_offset);

	*symbol = (struct symbol){
	        .start = entry->start, .end = entry->end, .name = cursor_take(&rest, entry->name_length)};
	return symbol->name.left;
}
