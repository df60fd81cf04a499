/* detox check: reports what is wrong with a policy, and prints the rules in force. */
#include "policy/describe/capabilities.h"
#include "policy/tools/compile/environment.h"
#include "policy/tools/compile/floor_names.h"
#include "policy/tools/compile/private_folders.h"
#include "policy/tools/syntax/control_characters.h"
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
	text_string(text, kept ? "capabilities:" : "capabilities:none");
	capabilities_print(text, kept);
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
	if (settings->reports_refusals)
		text_string(text, "report:once\n");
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

static void print_diagnostics_as_json(struct compiler *compiler, const char *file)
{
	const struct diagnostic *all = compiler->workspace.diagnostics.items;

	diagnostics_sort(&compiler->workspace);
	printf("{\"ok\": %s, ", compiler->image ? "true" : "false");
	if (file) {
		fputs("\"file\": ", stdout);
		print_json_string(file);
		fputs(", ", stdout);
	}
	fputs("\"diagnostics\": [", stdout);
	for (uint32_t i = 0; i < compiler->workspace.diagnostics.count; i++) {
		printf("%s{\"severity\": \"%s\", \"file\": ", i ? ", " : "", all[i].is_error ? "error" : "warning");
		print_json_string(all[i].location.source->name);
		printf(", \"line\": %u, \"column\": %u, \"message\": ", all[i].location.line, all[i].location.column);
		print_json_string(all[i].message);
		putchar('}');
	}
	putchar(']');
}

/* In JSON, as further members of an object. Returns whether a run under the floor would start. */
static bool print_details(const struct policy_command *self, const struct compiler *compiler)
{
	bool starts = true;

	if (self->json && self->expand) {
		fputs(", \"settings\": ", stdout);
		print_whole(print_settings, compiler->image, true);
		fputs(", \"rules\": [", stdout);
		print_rules(compiler, true);
		putchar(']');
	}
	if (self->floor) {
		fputs(self->json ? ", \"floor\": " : "", stdout);
		starts = print_floor(compiler, policy_command_floor(self), self->json, self->expand);
	}
	if (!self->json && self->expand) {
		print_whole(print_settings, compiler->image, false);
		print_rules(compiler, false);
	}
	return starts;
}

static void print_heading(const char *file, bool is_first)
{
	fputs(is_first ? "==> " : "\n==> ", stdout);
	put_escaped(stdout, file, strlen(file));
	puts(" <==");
}

/* Each is reported by itself, under the floor that they have together. */
static bool print_layers(const struct policy_command *self)
{
	const struct compiler *layer;
	bool starts = true;

	fputs(self->json ? ", \"policies\": [" : "Every call must pass each of these policies.\n", stdout);
	for (unsigned i = 0; (layer = compiler_layer(self->compiler, i)); i++) {
		if (self->json) {
			fputs(i ? ", {\"file\": " : "{\"file\": ", stdout);
			print_json_string(layer->input->file);
		} else {
			print_heading(layer->input->file, false);
		}
		starts &= print_details(self, layer);
		fputs(self->json ? "}" : "", stdout);
	}
	fputs(self->json ? "]" : "", stdout);
	return starts;
}

static bool check_file(struct policy_command *self, bool is_one_of_several)
{
	unsigned options = COMPILE_WARNINGS | (self->is_fragment ? COMPILE_FRAGMENT : 0);
	CLEANUP(compiler_free) struct compiler *compiler = self->compiler = compile(&self->input, options);
	bool succeeded = compiler && compiler->image;

	if (compiler && self->json)
		print_diagnostics_as_json(compiler, is_one_of_several ? self->input.file : NULL);
	else if (compiler)
		diagnostics_print(&compiler->workspace, stderr);
	if (succeeded && (self->floor || self->expand)) {
		if (is_one_of_several && !self->json)
			print_heading(self->input.file, true);
		succeeded = self->input.base_count ? print_layers(self) : print_details(self, compiler);
	}
	if (compiler && self->json)
		puts("}");
	self->compiler = NULL;
	return succeeded && !(self->fails_on_warning && compiler->workspace.diagnostics.count);
}

static int check(int argc, char **argv)
{
	const unsigned accepted = OPTION_JSON | OPTION_EXPAND | OPTION_FLOOR | OPTION_RULE | OPTION_CHECKS;
	CLEANUP(policy_command_free) struct policy_command self = {0};
	int misuse = policy_command_parse(&self, argc, argv, accepted, NULL);

	if (misuse)
		return misuse;

	bool succeeded = check_file(&self, *self.more_files);

	for (char **file = self.more_files; *file; file++) {
		self.input.file = *file;
		succeeded &= check_file(&self, true);
	}
	return policy_command_finish(argv[0], succeeded);
}

COMMAND("check",
        "FILE... [--expand] [--floor[=FLOOR]] [--fragment] [--fail-on-warning] [--json] [-p BASE]... [-r RULE]...",
        "Report each policy's errors and warnings.\n\n"
        "  --expand           also print the rules in force, with those of the includes\n"
        "  --floor            also print what hostile native code could do on this host, and how much of each rule "
        "binds\n"
        "                     it; under the policy's floor, unless FLOOR is full, on, strict or off\n"
        "  --fragment         take files that are meant to be included, and have no mode\n"
        "  --fail-on-warning  exit 1 for a warning too\n\n"
        "-r, -p and the options that write a policy, such as --rw, may stand in the place of FILE, or add to it.\n"
        "The options -D NAME=VALUE and -I DIR are as in a run.",
        check);
