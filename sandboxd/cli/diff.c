/* detox diff: what one policy does with a call that another does not. */
#include "policy/core/eval/handlers.h"
#include "policy/tools/authoring/capability_names.h"
#include "policy/tools/authoring/diff/compare.h"
#include "policy/tools/authoring/lookups.h"
#include "policy/tools/compile/environment.h"
#include "policy/tools/compile/floor_names.h"
#include "policy/tools/compile/private_folders.h"
#include "sandboxd/cli/policy_command.h"

#include <stdlib.h>

#define NAME_LIMIT 12

static const char *const headings[CHANGE_COUNT] = {"NEW allows what OLD did not", "NEW refuses what OLD allowed",
                                                   "The action changes"};

struct report {
	struct policy_command commands[SIDE_COUNT];
	struct diff diff;
	bool json;
	unsigned items, findings;
};

static void start_section(struct report *self, const char *key)
{
	if (self->json)
		printf("%s\"%s\": [", strcmp(key, "wider") == 0 ? "{" : "], ", key);
	self->items = 0;
}

static void start_item(struct report *self, const char *heading)
{
	if (self->json)
		fputs(self->items ? ", " : "", stdout);
	else if (!self->items)
		printf("%s%s:\n", self->findings ? "\n" : "", heading);
	self->items++;
	self->findings++;
}

static void print_calls(const struct report *self, const bool *operations)
{
	unsigned count = 0;

	for (unsigned operation = 1; operation < OP_COUNT; operation++)
		if (operations[operation] && (++count <= NAME_LIMIT || self->json))
			printf(self->json ? "%s\"%s\"" : "%s%s", count > 1 ? ", " : "",
			       operation_info(operation)->name);
	if (count > NAME_LIMIT && !self->json)
		printf(" and %u more", count - NAME_LIMIT);
}

static void print_difference(const struct report *self, const struct difference *difference)
{
	fputs(self->json ? "{\"examples\": [" : "", stdout);
	for (unsigned i = 0; i < difference->example_count; i++) {
		fputs(!self->json ? "  " : i ? ", " : "", stdout);
		if (self->json)
			print_json_string(difference->examples[i]);
		else
			puts(difference->examples[i]);
	}
	if (self->json)
		printf("], \"more\": %s", difference->has_more ? "true" : "false");
	else if (difference->has_more)
		puts("  and more");
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *name = side == SIDE_OLD ? "old" : "new";
		struct explanation words;

		explain_verdict(&words, self->diff.policies[side]->image, difference->verdicts[side]);
		if (self->json) {
			printf(", \"%s\": {", name);
			print_explanation_members(&words);
			putchar('}');
		} else {
			printf("    %s: %s (%s)\n", name, words.action, words.rule);
		}
	}
	fputs(self->json ? ", \"calls\": [" : "    calls: ", stdout);
	print_calls(self, difference->operations);
	fputs(self->json ? "]}" : "\n", stdout);
}

static void print_setting(struct report *self, const char *name, const char *old, const char *new)
{
	if (strcmp(old, new) == 0)
		return;
	start_item(self, "Settings");
	if (!self->json) {
		printf("  %s: %s -> %s\n", name, old, new);
		return;
	}
	printf("{\"name\": \"%s\", \"old\": ", name);
	print_json_string(old);
	fputs(", \"new\": ", stdout);
	print_json_string(new);
	putchar('}');
}

/* The layers beneath the last are the same in both. */
static const char *describe_environment(struct workspace *workspace, const struct policy_image *image)
{
	char *text = environment_describe(image_layer(image, larger(image->layer_count, 1) - 1));

	if (!text)
		longjmp(workspace->exhausted, 1);

	const char *copy = workspace_copy(workspace, text, strlen(text));

	free(text);
	return copy;
}

static void print_surroundings(struct report *self)
{
	struct workspace *workspace = &self->diff.workspace;
	const struct policy_image *old = self->diff.policies[SIDE_OLD]->image,
	                          *new = self->diff.policies[SIDE_NEW]->image;

	print_setting(self, "environment", describe_environment(workspace, old), describe_environment(workspace, new));
	print_setting(self, "private", private_folders_describe(old), private_folders_describe(new));
	print_setting(self, "look-ups by host()", lookups_describe(workspace, old), lookups_describe(workspace, new));
}

static void print_settings(struct report *self)
{
	static const char *const guards[] = {
	        [GUARD_EXEC] = "guard exec", [GUARD_STACK] = "guard stack", [GUARD_CALLER] = "guard caller"};
	const struct policy_settings *old = &self->diff.policies[SIDE_OLD]->image->settings,
	                             *new = &self->diff.policies[SIDE_NEW]->image->settings;
	char names[SIDE_COUNT][1024];

	start_section(self, "settings");
	print_setting(self, "floor", floor_names()[old->floor], floor_names()[new->floor]);
	print_setting(self, "report", old->reports_refusals ? "once" : "never",
	              new->reports_refusals ? "once" : "never");
	for (size_t guard = 0; guard < COUNT(guards); guard++)
		print_setting(self, guards[guard], old->guards[guard] ? "on" : "off",
		              new->guards[guard] ? "on" : "off");
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		uint64_t kept = (side == SIDE_OLD ? old : new)->capabilities;
		struct text text = TEXT_OVER(names[side]);

		if (kept && kept != UINT64_MAX)
			print_capabilities(&text, kept);
		else
			text_string(&text, kept ? "all" : "none");
	}
	print_setting(self, "capabilities", names[SIDE_OLD], names[SIDE_NEW]);
	print_surroundings(self);
}

static void print_doubt(struct report *self, const char *why, const bool *operations)
{
	start_item(self, "Cannot decide");
	printf(self->json ? "{\"why\": \"%s\", \"calls\": [" : operations ? "  %s: " : "  %s", why);
	if (operations)
		print_calls(self, operations);
	fputs(self->json ? "]}" : "\n", stdout);
}

static void print_doubts(struct report *self)
{
	const char **doubts = self->diff.doubts;

	start_section(self, "undecided");
	for (unsigned first = 1; first < OP_COUNT; first++) {
		bool operations[OP_COUNT] = {false};
		const char *why = doubts[first];

		for (unsigned operation = first; why && operation < OP_COUNT; operation++)
			if (doubts[operation] && strcmp(doubts[operation], why) == 0) {
				operations[operation] = true;
				doubts[operation] = NULL;
			}
		if (why)
			print_doubt(self, why, operations);
	}
	if (image_hook_count(self->diff.policies[SIDE_OLD]->image) ||
	    image_hook_count(self->diff.policies[SIDE_NEW]->image))
		print_doubt(self, "hooks are not compared", NULL);
}

static void print_report(struct report *self)
{
	static const char *const keys[CHANGE_COUNT] = {"wider", "narrower", "changed"};
	const struct difference *differences = self->diff.differences.items;

	for (enum change change = 0; change < CHANGE_COUNT; change++) {
		start_section(self, keys[change]);
		for (uint32_t i = 0; i < self->diff.differences.count; i++)
			if (differences[i].change == change) {
				start_item(self, headings[change]);
				print_difference(self, &differences[i]);
			}
	}
	print_settings(self);
	print_doubts(self);
	fputs(self->json ? "]}\n" : "", stdout);
}

static int compare(int argc, char **argv)
{
	static struct report self;
	struct policy_command *old = &self.commands[SIDE_OLD], *new = &self.commands[SIDE_NEW];
	int misuse = policy_command_parse(old, argc, argv, OPTION_JSON | OPTION_FLAGS | OPTION_POLICY, "NEW");

	if (misuse)
		return misuse;
	*new = *old;
	/* Flags stand in the place of NEW, or add to it. */
	new->input.file = old->input.file ? old->operand : NULL;
	old->input.file = old->input.file ?: old->operand;
	old->input.flags = NULL;
	self.json = old->json;

	bool has_old = policy_command_compile(old, 0), has_new = policy_command_compile(new, 0);
	if (!has_old || !has_new)
		return EXIT_FINDINGS;
	self.diff.policies[SIDE_OLD] = old->compiler;
	self.diff.policies[SIDE_NEW] = new->compiler;
	if (setjmp(self.diff.workspace.exhausted)) {
		fputs("detox diff: cannot decide: the policies are too large to compare\n", stderr);
		return EXIT_FINDINGS;
	}
	diff_policies(&self.diff);
	print_report(&self);
	return policy_command_finish("diff", !self.findings);
}

COMMAND("diff", "OLD NEW [--json] [-D NAME=VALUE]... [-p BASE]...",
        "Compare two policies by what they do with each call, with an example of each difference\n\n"
        "The options that write a policy, such as --rw, may stand in the place of NEW, or add to it.\n"
        "With -p, each of the two is compared as it is beside BASE.",
        compare);
