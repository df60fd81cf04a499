/* What the image tells a witness of its places, and the runtime of `guard exec`. */
#include "policy/core/eval/image.h"
#include "policy/core/eval/pattern.h"

#include <string.h>

static const struct image_place *place_at(const struct policy_image *image, uint32_t place)
{
	return (const struct image_place *)image_section(image, SECTION_PLACES) + place;
}

uint32_t policy_place_count(const struct policy_image *image)
{
	return image->sections[SECTION_PLACES].count;
}

struct place policy_place(const struct policy_image *image, uint32_t place)
{
	const struct image_place *stored = place_at(image, place);

	return (struct place){stored->symbol ? image_string(image, stored->symbol) : NULL, stored->has_offset,
	                      stored->offset};
}

static bool names(const struct policy_image *image, uint32_t chain, const char *name)
{
	for (; chain && *name; chain = image_test(image, chain)->next)
		if (pattern_matches(image, &image_test(image, chain)->pattern, (struct bytes){name, strlen(name)}))
			return true;
	return false;
}

bool policy_place_names(const struct policy_image *image, uint32_t place, const char *path, const char *soname)
{
	const struct image_place *stored = place_at(image, place);
	const char *slash = strrchr(path, '/');

	if (stored->by_path)
		return names(image, stored->patterns, path);
	return names(image, stored->patterns, slash ? slash + 1 : path) || names(image, stored->patterns, soname);
}

struct verdict policy_exec_guard_verdict(const struct policy_image *image)
{
	return image_verdict(image, 1, REASON_RULE);
}
