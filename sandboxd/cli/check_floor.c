#include "sandboxd/cli/check_floor.h"

#include "guards/floor/full_limitations.h"
#include "guards/floor/summary.h"
#include "policy/describe/families.h"
#include "policy/describe/triggers.h"
#include "policy/describe/verdict.h"
#include "policy/tools/compile/floor_names.h"
#include "sandboxd/cli/check_marks.h"
#include "sandboxd/cli/floor_model.h"
#include "sandboxd/cli/output.h"

#include <errno.h>

/* The state of a list that is being printed, as lines under a heading or as an array in a JSON object. */
struct listing {
	bool json;
	unsigned items;
};

static void begin_list(struct listing *listing, const char *key, const char *heading)
{
	listing->items = 0;
	if (listing->json)
		printf(", \"%s\": [", key);
	else
		printf("\n%s:\n", heading);
}

static void begin_item(struct listing *listing)
{
	fputs(!listing->json ? "  " : listing->items ? ", " : "", stdout);
	listing->items++;
}

static void end_list(const struct listing *listing)
{
	fputs(listing->json ? "]" : "", stdout);
}

static void print_grant(struct text *text, const void *item)
{
	const struct grant *grant = item;
	const struct spelling *spelling = call_spelling(grant->call);
	const char *before = "(";

	text_string(text, spelling->name);
	for (const struct argument_test *test = grant->tests; test < grant->tests + COUNT(grant->tests); test++) {
		const struct parameter *parameter = &spelling_arguments(spelling)[test->argument];

		if (!test->mask)
			continue;
		text_format(text, "%s%s", before, parameter->name);
		if (test->mask != UINT32_MAX)
			text_format(text, " & 0x%x", test->mask);
		text_string(text, " = ");
		if (grant->call == CALL_rt_tgsigqueueinfo)
			text_string(text, "its own");
		else if (test->value == UINT32_MAX)
			text_string(text, "-1");
		else
			family_print(text, parameter->family, test->value);
		before = ", ";
	}
	text_string(text, *before == ',' ? ")" : "");
}

static void print_runtime_calls(struct listing *listing, const struct floor_model *model)
{
	const struct grant *grant;

	begin_list(listing, "own_calls", "The runtime's calls, which code that skips the monitor can make too");
	for (size_t i = 0; model->mode != FLOOR_OFF && (grant = floor_runtime_call(model->floor, i)); i++) {
		char form[256];
		struct text text = TEXT_OVER(form);

		print_grant(&text, grant);
		begin_item(listing);
		if (listing->json)
			printf("{\"call\": \"%s\", \"form\": \"%s\", \"purpose\": \"%s\"}",
			       call_spelling(grant->call)->name, form, grant->purpose);
		else
			printf("%-56s %s\n", form, grant->purpose);
	}
	end_list(listing);
}

static void print_sentences(struct listing *listing, const char *key, const char *heading, const char *const *sentences,
                            size_t count)
{
	if (!count && !listing->json)
		return;
	begin_list(listing, key, heading);
	for (size_t i = 0; i < count; i++) {
		begin_item(listing);
		printf(listing->json ? "\"%s\"" : "%s\n", sentences[i]);
	}
	end_list(listing);
}

static void print_notes(struct listing *listing, const struct floor_model *model)
{
	bool is_off = model->mode == FLOOR_OFF, is_full = model->mode == FLOOR_FULL;
	const char *sentences[CALL_COUNT];
	size_t count = 0;

	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor_is_widened(model->floor, call))
			sentences[count++] = call_spelling(call)->name;
	print_sentences(listing, "widened", "The policy is too large for one filter, so these pass with any arguments",
	                sentences, count);
	count = is_off ? 0 : floor_exceptions(model->floor, model->landlock, sentences);
	count += is_full ? full_exceptions(model->landlock, sentences + count) : 0;
	print_sentences(listing, "exceptions", "Refused by the floor although the policy allows it", sentences, count);
	count = is_off ? 0 : is_full ? full_lacks(model->floor, sentences) : landlock_lacks(model->landlock, sentences);
	print_sentences(listing, "lacks", "This host lacks", sentences, count);
}

static void print_phase(struct text *text, const struct floor_model *model, const struct policy_image *policy,
                        uint32_t trigger)
{
	unsigned held = 0, unheld = 0;

	for (uint32_t rule = 1; rule < policy->sections[SECTION_RULES].count; rule++) {
		if (!(triggers_of_rule(policy, image_rule(policy, rule)) >> trigger & 1))
			continue;
		if (mark_is_held(&model->marks[rule])) {
			held++;
			continue;
		}
		text_string(text, unheld++ ? ", " : "the floor does not narrow, or only in part, for ");
		policy_print_rule(text, policy, image_verdict(policy, rule, REASON_RULE));
	}
	if (held)
		text_string(text, unheld ? "; for the other rules it narrows, in every thread"
		                         : "the floor narrows, in every thread");
}

static void print_phases(struct listing *listing, const struct floor_model *model, const struct policy_image *policy)
{
	if (!policy->trigger_count)
		return;
	begin_list(listing, "phases", "When rules end");
	for (uint32_t trigger = 0; trigger < policy->trigger_count; trigger++) {
		char line[4 * PATH_MAX];
		struct text text = TEXT_OVER(line);

		text_format(&text, "after %s: ", trigger_text(policy, trigger));

		size_t start = text.length;

		print_phase(&text, model, policy, trigger);
		/* It may be the trigger of a policy beneath this one. */
		if (text.length == start)
			continue;
		begin_item(listing);
		if (listing->json)
			print_json_string(line);
		else
			puts(line);
	}
	end_list(listing);
}

static void print_as_json(const struct floor_model *model, const struct summary *summary,
                          const struct marked_policy *marked)
{
	struct listing listing = {.json = true};

	printf("{\"mode\": \"%s\", \"summary\": {", floor_names()[model->mode]);
	for (size_t i = 0; i < summary->count; i++) {
		printf("%s\"%s\": ", i ? ", " : "", summary->lines[i].key);
		print_json_string(summary->lines[i].text);
	}
	printf("}, \"instructions\": %zu, \"rules\": [", model->instructions);
	print_marks_as_json(marked);
	putchar(']');
	print_runtime_calls(&listing, model);
	print_phases(&listing, model, marked->compiler->image);
	print_notes(&listing, model);
	putchar('}');
}

static void print_as_text(const struct floor_model *model, const struct summary *summary,
                          const struct marked_policy *marked, bool expand)
{
	struct listing listing = {0};

	printf("On this host, under floor:%s, hostile native code could\n", floor_names()[model->mode]);
	for (const struct summary_line *line = summary->lines; line < summary->lines + summary->count; line++)
		if (*line->text && line->is_ability)
			printf("  %-11s%s\n", line->label, line->text);
		else if (*line->text)
			printf("%s: %s\n", line->label, line->text);
	printf("\nWhat the floor holds of each rule%s:\n",
	       expand ? "" : " (--expand adds the shipped rules and the runtime's calls)");
	print_marks(marked, expand);
	if (expand && model->mode != FLOOR_OFF)
		print_runtime_calls(&listing, model);
	print_phases(&listing, model, marked->compiler->image);
	print_notes(&listing, model);
	if (expand)
		printf("\nThe seccomp filter has %zu instructions.\n\n", model->instructions);
}

/* The marks under another floor, for which `other` is built unless `model` will do. NULL if there is no memory. */
static const struct mark *marks_under(enum floor_mode mode, const struct compiler *compiler,
                                      const struct floor_model *model, struct floor_model *other)
{
	if (model->mode == mode)
		return model->marks;
	*other = floor_model_create(compiler->image, mode);
	floor_model_mark(other);
	return other->marks;
}

static bool would_start(const struct floor_model *model, const struct policy_image *policy)
{
	for (uint32_t rule = 0; model->mode == FLOOR_STRICT && rule < policy->sections[SECTION_RULES].count; rule++)
		if (model->marks[rule].fails_strict)
			return false;
	return !model->error;
}

bool print_floor(const struct compiler *compiler, enum floor_mode mode, bool json, bool expand)
{
	CLEANUP(floor_model_free) struct floor_model model = floor_model_create(compiler->image, mode);
	CLEANUP(floor_model_free) struct floor_model full = {0};
	CLEANUP(floor_model_free) struct floor_model strict = {0};
	CLEANUP(summary_free) struct summary summary = {0};

	floor_model_mark(&model);

	/* The marks of FLOOR_ON say themselves what a strict floor would refuse. */
	const struct marked_policy marked = {
	        compiler, model.marks, marks_under(FLOOR_FULL, compiler, &model, &full),
	        mode == FLOOR_ON || !json ? model.marks : marks_under(FLOOR_STRICT, compiler, &model, &strict)};
	const struct summary_source source = {model.floor, model.landlock, model.marks, marked.under_full,
	                                      json || expand};
	bool is_known = marked.marks && marked.under_full && marked.under_strict && floor_summarize(&source, &summary);

	if (model.error || !is_known)
		fprintf(stderr, "detox check: cannot build the floor: %s\n",
		        strerror(is_known ? -model.error : ENOMEM));
	if (!is_known)
		fputs(json ? "null" : "", stdout);
	else if (json)
		print_as_json(&model, &summary, &marked);
	else
		print_as_text(&model, &summary, &marked, expand);
	return is_known && would_start(&model, compiler->image);
}
