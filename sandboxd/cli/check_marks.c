#include "sandboxd/cli/check_marks.h"

#include "guards/floor/phrase.h"
#include "policy/tools/syntax/print.h"
#include "sandboxd/cli/output.h"

#define MARK_WIDTH 14

static const char *const holds[] = {
        [HOLD_EXACT] = "exact", [HOLD_WIDER] = "wider", [HOLD_MONITOR_ONLY] = "monitor only"};

struct rule_of {
	const struct compiler *compiler;
	uint32_t rule;
};

static void print_place(struct text *text, const void *item)
{
	const struct rule_of *named = item;
	const struct policy_image *image = named->compiler->image;

	policy_print_rule(text, image, image_verdict(image, named->rule, REASON_RULE));
}

static void print_rule(struct text *text, const void *item)
{
	const struct rule_of *named = item;
	const struct written_rule *written = named->compiler->written_rules.items;

	if (named->rule)
		print_statement(text, written[named->rule].statement, true);
	else
		text_string(text, "(what no rule matches)");
}

static void print_mark_as_json(const struct marked_policy *policy, uint32_t rule)
{
	const struct mark *mark = &policy->marks[rule];
	const struct rule_of named = {policy->compiler, rule};

	printf("{\"floor\": \"%s\", \"rule\": ", holds[mark->hold]);
	print_whole(print_place, &named, true);
	fputs(", \"text\": ", stdout);
	print_whole(print_rule, &named, true);
	printf(", \"strict\": %s, \"why\": ", policy->under_strict[rule].fails_strict ? "false" : "true");
	print_json_string(mark->why ?: "");
	fputs(", \"cause\": ", stdout);
	if (mark->has_cause)
		print_whole(print_place, &(struct rule_of){policy->compiler, mark->cause}, true);
	else
		print_json_string("");
	fputs(", \"remedy\": ", stdout);
	print_json_string(mark_remedy(mark, &policy->under_full[rule]) ?: "");
	putchar('}');
}

void print_marks_as_json(const struct marked_policy *policy)
{
	uint32_t count = policy->compiler->image->sections[SECTION_RULES].count;
	unsigned printed = 0;

	/* Rule 0 is the mode, which decides last. */
	for (uint32_t place = 1; place <= count; place++)
		if (policy->marks[place % count].hold) {
			fputs(printed++ ? ", " : "", stdout);
			print_mark_as_json(policy, place % count);
		}
}

static void print_mark(const struct marked_policy *policy, uint32_t rule)
{
	const struct mark *mark = &policy->marks[rule];
	const struct rule_of named = {policy->compiler, rule};
	const char *remedy = mark_remedy(mark, &policy->under_full[rule]);

	printf("  %-*s", MARK_WIDTH, holds[mark->hold]);
	print_whole(print_place, &named, false);
	fputs("  ", stdout);
	print_whole(print_rule, &named, false);
	if (mark->why)
		printf("\n  %*s%s%s", MARK_WIDTH, "", mark->why,
		       mark->fails_strict ? "; --floor strict refuses this" : "");
	if (mark->has_cause || remedy)
		printf("\n  %*s", MARK_WIDTH, "");
	if (mark->has_cause) {
		fputs("cause: ", stdout);
		print_whole(print_place, &(struct rule_of){policy->compiler, mark->cause}, false);
	}
	if (remedy)
		printf("%sremedy: %s", mark->has_cause ? "; " : "", remedy);
	putchar('\n');
}

static const char *file_of(const struct policy_image *image, uint32_t rule)
{
	return image_string(image, image_rule(image, rule)->file);
}

/* Prints one line for the run of shipped rules that starts here, and returns the last of them. */
static uint32_t print_include(const struct marked_policy *policy, uint32_t first)
{
	const struct policy_image *image = policy->compiler->image;
	unsigned counts[COUNT(holds)] = {0}, hold = HOLD_NOT_NEEDED;
	const char *before = "  ";
	uint32_t rule = first;

	for (; rule < image->sections[SECTION_RULES].count && strcmp(file_of(image, rule), file_of(image, first)) == 0;
	     rule++) {
		unsigned added = policy->marks[rule].hold;

		counts[added]++;
		if (added)
			hold = !hold || hold == added ? added : HOLD_WIDER;
	}
	if (!hold)
		return rule - 1;
	printf("  %-*s%s", MARK_WIDTH, holds[hold], file_of(image, first));
	for (hold = HOLD_EXACT; hold < COUNT(holds); hold++)
		if (counts[hold]) {
			printf("%s%u %s", before, counts[hold], holds[hold]);
			before = ", ";
		}
	putchar('\n');
	return rule - 1;
}

void print_marks(const struct marked_policy *policy, bool expand)
{
	const struct policy_image *image = policy->compiler->image;
	uint32_t count = image->sections[SECTION_RULES].count, folded_to = 0;

	for (uint32_t place = 1; place <= count; place++) {
		uint32_t rule = place % count;
		bool is_folded = !expand && rule_is_shipped(image, rule);

		if (is_folded && rule > folded_to)
			folded_to = print_include(policy, rule);
		if (policy->marks[rule].hold && (!is_folded || policy->marks[rule].fails_strict))
			print_mark(policy, rule);
	}
}
