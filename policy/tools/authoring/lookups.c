#include "policy/tools/authoring/lookups.h"

#include "policy/core/eval/host_names.h"
#include "policy/core/eval/refusal.h"
#include "policy/describe/call.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>

static const struct verdict allowed = {.action = ACTION_ALLOW};

const char *lookup_pattern(const struct policy_image *image, uint32_t test)
{
	const struct test *found = image_test(image, test);

	return found->kind == TEST_HOST && !found->bits ? image_string(image, found->operand) : NULL;
}

bool sorts_addresses(const struct request *request, bool is_datagram)
{
	const struct address *address = &request->address;

	return is_datagram && request->call == CALL_connect && address->known.host[0] &&
	       (address_port(address) == 0 || address_port(address) == UINT16_MAX);
}

/* As musl's resolver does. */
static bool binds_needlessly(const struct request *request, bool is_datagram)
{
	const struct address *address = &request->address;
	const struct sockaddr_in *four = (const struct sockaddr_in *)&address->bytes;
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&address->bytes;

	return is_datagram && request->call == CALL_bind && address_is_inet(address) && !address_port(address) &&
	       (four->sin_family == AF_INET ? !four->sin_addr.s_addr : IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr));
}

/* Any name may be looked up if the name server itself may be reached. */
static struct verdict layer_judges_lookup(const struct policy_image *image, const struct request *lookup,
                                          struct witness *witness)
{
	struct request direct = *lookup;

	memset(&direct.address.known, 0, sizeof direct.address.known);

	struct verdict verdict = policy_judge(image, &direct, witness);

	if (action_permits(verdict.action) || !image->uses_resolver)
		return verdict;
	for (uint32_t test = 1; test < image->sections[SECTION_TESTS].count; test++)
		if (lookup_pattern(image, test) &&
		    host_matches(lookup_pattern(image, test), lookup->address.known.host))
			return allowed;
	return (struct verdict){ACTION_ERRNO, REASON_LOOKUP, 0, -EACCES};
}

static struct verdict judge_lookup(const struct policy_image *image, const struct request *lookup,
                                   struct witness *witness)
{
	struct verdict strictest = allowed;

	FOR_EACH_LAYER (layer, image) {
		struct verdict verdict = layer_judges_lookup(layer.policy, lookup, witness);

		if (!layer.index || verdict.action < strictest.action)
			strictest = verdict.reason == REASON_LOOKUP ? verdict : verdict_in_stack(layer.policy, verdict);
	}
	return strictest;
}

struct verdict judge_with_resolver(const struct policy_image *image, const struct request *request,
                                   struct witness *witness, bool is_datagram)
{
	if (address_is_lookup(&request->address))
		return judge_lookup(image, request, witness);

	struct verdict verdict = policy_judge(image, request, witness);
	bool is_spared = sorts_addresses(request, is_datagram) ||
	                 (verdict_is_unlisted(verdict) && binds_needlessly(request, is_datagram));

	return image->uses_resolver && verdict.action < ACTION_RETURN && is_spared ? allowed : verdict;
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A wildcard's star counts as a label, so a wider wildcard matches it. */
static bool is_covered(const char *const *patterns, size_t count, size_t index)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(patterns[i], patterns[index]) == 0 ? i < index : host_matches(patterns[i], patterns[index]))
			return true;
	return false;
}

const char *lookups_describe(struct workspace *workspace, const struct policy_image *image)
{
	const char **patterns = workspace_take(workspace, image->sections[SECTION_TESTS].count * sizeof *patterns);
	size_t count = 0, size = sizeof "none";

	for (uint32_t test = 1; test < image->sections[SECTION_TESTS].count; test++)
		if ((patterns[count] = lookup_pattern(image, test)))
			size += strlen(patterns[count++]) + strlen(", ");
	qsort(patterns, count, sizeof *patterns, by_text);

	struct text text = text_over(workspace_take(workspace, size), size);

	for (size_t i = 0; i < count; i++)
		if (!is_covered(patterns, count, i))
			text_format(&text, "%s%s", text.length ? ", " : "", patterns[i]);
	return count ? text.bytes : "none";
}
