/* detox check: reports what is wrong with a policy, and prints the rules in force. */
#include "policy/tools/authoring/capability_names.h"
#include "policy/tools/compile/environment.h"
#include "policy/tools/compile/floor_names.h"
#include "policy/tools/compile/private_folders.h"
#include "policy/tools/syntax/print.h"
#include "policy/tools/tables/names.h"
#include "sandboxd/cli/check_floor.h"
#include "sandboxd/cli/policy_command.h"

#include <ctype.h>
#include <stdlib.h>

struct listed_rule {
	const struct compiler *compiler;
	uint32_t rule;
	uint32_t first_clause, end_clause;
};

static void print_rule(struct text *text, const void *item)
{
	const struct listed_rule *listed = item;
	const struct written_rule *written = listed->compiler->written_rules.items;

	print_statement(text, written[listed->rule].statement, true);
}

static void print_place(struct text *text, const void *item)
{
	const struct listed_rule *listed = item;
	const struct rule *rule = image_rule(listed->compiler->image, listed->rule);
	const struct written_rule *written = listed->compiler->written_rules.items;
	const char *file = written[listed->rule].statement->location.source->name;

	text_escaped(text, file, strlen(file));
	text_format(text, ":%u", rule->line);
}

static bool group_reaches(const struct policy_image *image, const struct clause *clause, enum operation_id operation)
{
	bool refuses = action_refuses_socket(image_rule(image, clause->rule)->action);

	return clause_governs(image, clause, operation,
	                      operation_access(operation) | (refuses ? socket_access(operation) : 0));
}

static bool clause_reaches(const struct policy_image *image, const struct clause *clause, enum call_id call)
{
	for (const uint16_t *operation = call_operations(call); *operation; operation++)
		if ((clause->operation == OP_ANY_PATH || clause->operation == *operation) &&
		    (!clause->by_access || group_reaches(image, clause, *operation)))
			return !clause->call || clause->call == call;
	return false;
}

/* Prints the system calls of this CPU that the rule can decide. */
static void print_calls(const struct listed_rule *listed, const char *before, const char *between, const char *quote)
{
	const struct policy_image *image = listed->compiler->image;
	bool reached[CALL_COUNT] = {0};

	for (uint32_t index = listed->first_clause; index < listed->end_clause; index++) {
		const struct clause *clause = image_clause(image, index), *last = clause - 1;

		if (index > listed->first_clause && last->operation == clause->operation &&
		    last->call == clause->call && last->access == clause->access)
			continue;
		for (unsigned call = 1; call < CALL_COUNT; call++)
			reached[call] |= clause_reaches(image, clause, call);
	}
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (reached[call] && call_number(call) >= 0) {
			printf("%s%s%s%s", before, quote, call_spelling(call)->name, quote);
			before = between;
		}
}

static void print_kept_capabilities(struct text *text, uint64_t kept)
{
	char names[1024];
	struct text upper = TEXT_OVER(names);

	text_string(&upper, kept ? "" : "none");
	print_capabilities(&upper, kept, strlen("CAP_"), ", ");
	text_string(text, "capabilities:");
	for (const char *letter = names; *letter; letter++)
		text_char(text, tolower((uint8_t)*letter));
	text_char(text, '\n');
}

static void print_settings(struct text *text, const void *item)
{
	static const char *const guards[] = {[GUARD_EXEC] = "exec", [GUARD_STACK] = "stack", [GUARD_CALLER] = "caller"};
	const struct policy_image *image = item;
	const struct policy_settings *settings = &image->settings;

	text_format(text, "mode:%s\n", settings->whitelist ? "whitelist" : "blacklist");
	if (settings->whitelist) {
		text_string(text, "default:");
		print_action(text, image_verdict(image, 0, REASON_RULE));
		text_string(text, settings->has_base ? "\n" : "\nbase:none\n");
	}
	if (settings->floor != FLOOR_ON)
		text_format(text, "floor:%s\n", floor_names()[settings->floor]);
	for (unsigned guard = 0; guard < GUARD_COUNT; guard++)
		text_format(text, "guard %s:%s\n", guards[guard], settings->guards[guard] ? "on" : "off");
	if (settings->capabilities != UINT64_MAX)
		print_kept_capabilities(text, settings->capabilities);
	if (settings->private_folders)
		text_format(text, "private:%s\n", private_folders_describe(image));
	if (settings->environment) {
		char *list = environment_describe(image);

		text->cut |= !list;
		text_format(text, "environment:%s\n", list ?: "");
		free(list);
	}
}

static void print_listed(const struct listed_rule *listed, bool json, bool is_first)
{
	if (json) {
		fputs(is_first ? "{\"rule\": " : ", {\"rule\": ", stdout);
		print_whole(print_place, listed, true);
		fputs(", \"text\": ", stdout);
		print_whole(print_rule, listed, true);
		fputs(", \"calls\": [", stdout);
		print_calls(listed, "", ", ", "\"");
		fputs("]}", stdout);
	} else {
		print_whole(print_rule, listed, false);
		fputs("\n\t# ", stdout);
		print_whole(print_place, listed, false);
		print_calls(listed, " covers ", " ", "");
		putchar('\n');
	}
}

static void print_rules(const struct compiler *compiler, bool json)
{
	const struct policy_image *image = compiler->image;
	struct listed_rule listed = {compiler, 1, 1, 1};
	unsigned printed = 0;

	for (; listed.rule < image->sections[SECTION_RULES].count; listed.rule++) {
		listed.first_clause = listed.end_clause;
		while (listed.end_clause < image->sections[SECTION_CLAUSES].count &&
		       image_clause(image, listed.end_clause)->rule == listed.rule)
			listed.end_clause++;
		if (image_rule(image, listed.rule)->origin != ORIGIN_EXEC_GUARD || image->settings.guards[GUARD_EXEC])
			print_listed(&listed, json, !printed++);
	}
}

static void print_json(struct compiler *compiler, bool expand)
{
	const struct diagnostic *all = compiler->workspace.diagnostics.items;

	diagnostics_sort(&compiler->workspace);
	printf("{\"ok\": %s, \"diagnostics\": [", compiler->image ? "true" : "false");
	for (uint32_t i = 0; i < compiler->workspace.diagnostics.count; i++) {
		printf("%s{\"severity\": \"%s\", \"file\": ", i ? ", " : "", all[i].is_error ? "error" : "warning");
		print_json_string(all[i].location.source->name);
		printf(", \"line\": %u, \"column\": %u, \"message\": ", all[i].location.line, all[i].location.column);
		print_json_string(all[i].message);
		putchar('}');
	}
	putchar(']');
	if (expand && compiler->image) {
		fputs(", \"settings\": ", stdout);
		print_whole(print_settings, compiler->image, true);
		fputs(", \"rules\": [", stdout);
		print_rules(compiler, true);
		putchar(']');
	}
}

static bool check_floor(const struct policy_command *self)
{
	if (!self->compiler || !self->compiler->image)
		return false;
	if (!self->floor)
		return true;
	fputs(self->json ? ", \"floor\": " : "", stdout);
	return print_floor(self->compiler, policy_command_floor(self), self->json, self->expand);
}

static int check(int argc, char **argv)
{
	CLEANUP(policy_command_free) struct policy_command self = {0};
	int misuse =
	        policy_command_parse(&self, argc, argv, OPTION_JSON | OPTION_EXPAND | OPTION_FLOOR | OPTION_RULE, NULL);

	if (misuse)
		return misuse;
	if (self.json) {
		self.compiler = compile(&self.input, COMPILE_WARNINGS);
		if (self.compiler)
			print_json(self.compiler, self.expand);
	} else {
		policy_command_compile(&self, COMPILE_WARNINGS);
	}

	bool succeeded = check_floor(&self);

	if (!self.json && self.expand && self.compiler && self.compiler->image) {
		print_whole(print_settings, self.compiler->image, false);
		print_rules(self.compiler, false);
	}
	if (self.json && self.compiler)
		puts("}");
	return policy_command_finish(argv[0], succeeded);
}

COMMAND("check", "FILE [--expand] [--floor[=FLOOR]] [--json] [-D NAME=VALUE]... [-r RULE]...",
        "Report a policy's errors and warnings.\n\n"
        "  --expand  also print the rules in force, with those of the includes\n"
        "  --floor   also print what hostile native code could do on this host, and how much of each rule binds it;\n"
        "            under the policy's floor, unless FLOOR is full, on, strict or off\n\n"
        "The options that write a policy, such as --rw, may stand in the place of FILE, or add to it.",
        check);
