/* Permitting a path permits looking up the folders and links that lead to it. */
#include "policy/core/eval/match.h"
#include "policy/core/eval/regex.h"

#include <string.h>
#include <sys/stat.h>

enum answer regex_reaches_below(struct question *question, uint32_t regex, struct bytes folder)
{
	struct witness *witness = question->witness;
	char name[PATH_MAX + 1];

	memcpy(name, folder.start, folder.length);
	name[folder.length] = '/';

	/* A match that the slash alone begins does not depend on the folder, so both spellings are tried. */
	enum answer answer = witness->regex(witness, regex | REGEX_PARTIAL, name, folder.length + 1);
	if (answer != ANSWER_YES || !folder.length)
		return answer;
	return witness->regex(witness, regex | REGEX_PARTIAL, name, folder.length);
}

/* Where the folder lies beyond a pattern's literal, the wildcards have to be asked. */
static bool wildcards_lead(const struct policy_image *image, uint32_t chain, struct bytes folder)
{
	for (const struct clause *clause; chain; chain = clause->next_candidate) {
		clause = image_clause(image, chain);
		const struct rule *rule = image_rule(image, clause->rule);
		const struct pattern *pattern = &image_test(image, clause->key)->pattern;

		if (action_permits(rule->action) && rule->origin == ORIGIN_POLICY &&
		    pattern_below(image, pattern, folder).some)
			return true;
	}
	return false;
}

/* Walks the index along the folder's name and a slash. */
static bool patterns_lead(const struct policy_image *image, struct bytes folder)
{
	const struct index_node *nodes = image_section(image, SECTION_NODES);
	const char *labels = image_section(image, SECTION_LABELS);

	for (size_t node = 0, read = 0;; read += nodes[node].length) {
		size_t left = folder.length - read;

		if (wildcards_lead(image, nodes[node].value, folder))
			return true;
		node = *index_link(nodes, node, left ? folder.start[read] : '/');
		const char *label = labels + nodes[node].label;
		if (!node || memcmp(label, folder.start + read, smaller(left, nodes[node].length)) != 0)
			return false;
		if (nodes[node].length > left)
			return label[left] == '/' && nodes[node].leads;
	}
}

bool leads_to_permitted(struct question *question)
{
	const struct policy_image *image = question->image;
	const struct path *path = question->path;
	const uint32_t *regexes = image_section(image, SECTION_LEADING_REGEX);

	if (path->state != PATH_EXISTS || (path->type != S_IFDIR && path->type != S_IFLNK))
		return false;
	if (patterns_lead(image, folder_name(path)))
		return true;
	for (uint32_t i = 0; i < image->sections[SECTION_LEADING_REGEX].count; i++)
		if (regex_reaches_below(question, regexes[i], folder_name(path)) == ANSWER_YES)
			return true;
	return false;
}
