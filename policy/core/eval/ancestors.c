/* Permitting a path permits looking up the directories and links that lead to it. */
#include "policy/core/eval/match.h"
#include "policy/core/eval/regex.h"

#include <string.h>
#include <sys/stat.h>

enum answer regex_reaches_below(struct question *question, uint32_t regex, struct bytes directory)
{
	struct witness *witness = question->witness;
	char name[PATH_MAX + 1];

	memcpy(name, directory.start, directory.length);
	name[directory.length] = '/';

	/* A match that the slash alone begins does not depend on the directory, so both spellings are tried. */
	enum answer answer = witness->regex(witness, regex | REGEX_PARTIAL, name, directory.length + 1);
	if (answer != ANSWER_YES || !directory.length)
		return answer;
	return witness->regex(witness, regex | REGEX_PARTIAL, name, directory.length);
}

/* Where the directory lies beyond a pattern's literal, the wildcards have to be asked. */
static bool wildcards_lead(const struct policy_image *image, uint32_t chain, struct bytes directory)
{
	for (const struct clause *clause; chain; chain = clause->next_candidate) {
		clause = image_clause(image, chain);
		const struct rule *rule = image_rule(image, clause->rule);
		const struct pattern *pattern = &image_test(image, clause->key)->pattern;

		if (action_permits(rule->action) && rule->origin == ORIGIN_POLICY &&
		    pattern_below(image, pattern, directory).some)
			return true;
	}
	return false;
}

/* Walks the index along the directory's name and a slash. */
static bool patterns_lead(const struct policy_image *image, struct bytes directory)
{
	const struct index_node *nodes = image_section(image, SECTION_NODES);
	const char *labels = image_section(image, SECTION_LABELS);

	for (size_t node = 0, read = 0;; read += nodes[node].length) {
		size_t left = directory.length - read;

		if (wildcards_lead(image, nodes[node].value, directory))
			return true;
		node = *index_link(nodes, node, left ? directory.start[read] : '/');
		const char *label = labels + nodes[node].label;
		if (!node || memcmp(label, directory.start + read, smaller(left, nodes[node].length)) != 0)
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
	if (patterns_lead(image, directory_name(path)))
		return true;
	for (uint32_t i = 0; i < image->sections[SECTION_LEADING_REGEX].count; i++)
		if (regex_reaches_below(question, regexes[i], directory_name(path)) == ANSWER_YES)
			return true;
	return false;
}
