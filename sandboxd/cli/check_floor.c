#include "sandboxd/cli/check_floor.h"

#include "guards/floor/marks.h"
#include "policy/describe/families.h"
#include "policy/describe/verdict.h"
#include "policy/tools/syntax/print.h"
#include "sandboxd/cli/policy_command.h"
#include "sandboxd/launch/runtime_calls.h"

#include <errno.h>
#include <stdlib.h>

/* The state of a list that is being printed, as lines under a heading or as an array in a JSON object. */
struct listing {
	bool json;
	unsigned items;
};

struct marked_rule {
	const struct compiler *compiler;
	uint32_t rule;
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
	fputs(listing->json ? "]" : listing->items ? "" : "  nothing\n", stdout);
}

static void print_place(struct text *text, const void *item)
{
	const struct marked_rule *marked = item;
	const struct policy_image *image = marked->compiler->image;

	policy_print_rule(text, image, image_verdict(image, marked->rule, REASON_RULE));
}

static void print_rule(struct text *text, const void *item)
{
	const struct marked_rule *marked = item;
	const struct written_rule *written = marked->compiler->written_rules.items;

	if (marked->rule)
		print_statement(text, written[marked->rule].statement, true);
	else
		text_string(text, "(what no rule matches)");
}

static void print_mark(struct listing *listing, const struct marked_rule *marked, const struct mark *mark)
{
	const char *hold = mark->hold == HOLD_EXACT ? "exact" : mark->hold == HOLD_WIDER ? "wider" : "monitor only";

	begin_item(listing);
	printf(listing->json ? "{\"floor\": \"%s\", \"rule\": " : "%-14s", hold);
	print_whole(print_place, marked, listing->json);
	fputs(listing->json ? ", \"text\": " : "  ", stdout);
	print_whole(print_rule, marked, listing->json);
	if (listing->json) {
		printf(", \"strict\": %s, \"why\": ", mark->fails_strict ? "false" : "true");
		print_json_string(mark->why ?: "");
		putchar('}');
	} else if (mark->why) {
		printf("\n%16s%s%s\n", "", mark->why, mark->fails_strict ? "; --floor strict refuses this" : "");
	} else {
		putchar('\n');
	}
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

static void print_runtime_calls(struct listing *listing, const struct floor *floor)
{
	const struct grant *grant;

	begin_list(listing, "own_calls", "The runtime's calls, which code that skips the monitor can make too");
	for (size_t i = 0; (grant = floor_runtime_call(floor, i)); i++) {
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

static void print_sentences(struct listing *listing, const char *const *sentences, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		begin_item(listing);
		printf(listing->json ? "\"%s\"" : "%s\n", sentences[i]);
	}
	end_list(listing);
}

static void print_notes(struct listing *listing, struct floor *floor, const struct landlock *landlock)
{
	const char *sentences[CALL_COUNT];
	size_t count = 0;

	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (floor_is_widened(floor, call))
			sentences[count++] = call_spelling(call)->name;
	if (count || listing->json) {
		begin_list(listing, "widened",
		           "The policy is too large for one filter, so these pass with any arguments");
		print_sentences(listing, sentences, count);
	}
	begin_list(listing, "exceptions", "Refused by the floor although the policy allows it");
	print_sentences(listing, sentences, floor_exceptions(floor, landlock, sentences));
	begin_list(listing, "lacks", "This host lacks");
	print_sentences(listing, sentences, landlock_lacks(landlock, sentences));
}

/* Returns whether a strict floor would start. */
static bool print_marks(struct listing *listing, const struct compiler *compiler, const struct mark *marks)
{
	uint32_t count = compiler->image->sections[SECTION_RULES].count;
	bool is_whole = true;

	begin_list(listing, "rules", "What the kernel holds of each rule");
	/* Rule 0 is the mode, which decides last. */
	for (uint32_t place = 1; place <= count; place++) {
		const struct marked_rule marked = {compiler, place % count};

		if (marks[marked.rule].hold)
			print_mark(listing, &marked, &marks[marked.rule]);
		is_whole &= !marks[marked.rule].fails_strict;
	}
	end_list(listing);
	return is_whole;
}

bool print_floor(const struct compiler *compiler, enum floor_mode mode, bool json)
{
	static struct sock_filter filter[BPF_MAXINSNS];
	const struct gate gate = {.start = 1, .runtime_start = 2, .end = 3};
	struct listing listing = {.json = json};
	CLEANUP(floor_free)
	struct floor *floor = floor_for_runtime(&(struct settings){.policy = compiler->image}, mode);
	size_t length = floor ? floor_write_filter(floor, &gate, filter, filter_room(compiler->image)) : 0;
	CLEANUP(landlock_free) struct landlock *landlock = length ? landlock_create(floor) : NULL;
	struct mark *marks = landlock ? floor_marks(floor, landlock) : NULL;
	int error = marks ? landlock_error(landlock) : -ENOMEM;

	if (error)
		fprintf(stderr, "detox check: cannot build the floor: %s\n", strerror(-error));
	if (!marks) {
		fputs(json ? "null" : "", stdout);
		return false;
	}
	printf(json ? "{\"instructions\": %zu" : "The seccomp filter has %zu instructions.\n", length);

	bool is_whole = print_marks(&listing, compiler, marks);

	print_runtime_calls(&listing, floor);
	print_notes(&listing, floor, landlock);
	fputs(json ? "}" : "", stdout);
	free(marks);
	return !error && (is_whole || mode != FLOOR_STRICT);
}
