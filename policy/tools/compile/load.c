/*
 * Runs the compiler's steps. Rules are tried in the order in which they are added here: guard exec, --deny, --rule, the
 * other flags, the file, and then the implied includes.
 */
#include "policy/tools/compile/compiler.h"
#include "policy/tools/compile/literal_paths.h"
#include "policy/tools/compile/written_call.h"
#include "policy/tools/syntax/parse.h"

#include <stdlib.h>

#define RUN_WARNING_LIMIT 10

static void start(struct compiler *compiler)
{
	struct workspace *workspace = &compiler->workspace;

	/* Index 0 means none, and rule 0 is the mode's. */
	VECTOR_ADD(workspace, &compiler->rules, struct rule);
	VECTOR_ADD(workspace, &compiler->written_rules, struct written_rule);
	VECTOR_ADD(workspace, &compiler->clauses, struct clause);
	VECTOR_ADD(workspace, &compiler->tests, struct test);
	add_string(compiler, "", 0);
	trie_insert(workspace, &compiler->index, "", 0, false);
	compiler->origin = ORIGIN_POLICY;
	if (compiler->beneath) {
		compiler->counter_count = compiler->beneath->counter_count;
		compiler->trigger_count = compiler->beneath->trigger_count;
		memcpy(compiler->triggers, compiler->beneath->triggers, sizeof compiler->triggers);
	}

	/* The rules of `guard exec` are tried first. Whether the guard is on is known only later, in link_clauses(). */
	compile_shipped(compiler, "<guard-exec>", ORIGIN_EXEC_GUARD);
}

/* Returns the number of the line after it. Lines are numbered as --print-policy shows them. */
static unsigned compile_flags(struct compiler *compiler, const char *text, unsigned line)
{
	struct source *source = source_of_text(&compiler->workspace, "--print-policy", text, strlen(text));

	source->first_line = line;
	compile_statements(compiler, parse_source(&compiler->workspace, source), 1);
	for (; *text; text++)
		line += *text == '\n';
	return line;
}

static void compile_options(struct compiler *compiler)
{
	const struct policy_input *input = compiler->input;
	struct workspace *workspace = &compiler->workspace;

	for (size_t i = 0; i < input->definition_count; i++) {
		const char *definition = input->definitions[i];

		if (*definition == '=' || !strchr(definition, '='))
			error_at(workspace, (struct location){.source = source_of_text(workspace, "-D", "", 0)},
			         "expected NAME=VALUE, not '%.80s'", definition);
	}

	unsigned line = input->flags ? compile_flags(compiler, input->flags->head, 1) : 0;

	for (size_t i = 0; i < input->rule_count; i++) {
		struct source *source = source_of_text(workspace, "--rule", input->rules[i], strlen(input->rules[i]));

		source->first_line = i + 1;
		compile_statements(compiler, parse_source(workspace, source), 0);
	}
	if (input->flags)
		compile_flags(compiler, input->flags->tail, line + input->rule_count);
}

static void compile_made_rule(struct compiler *compiler, const char *name, const char *rule)
{
	struct source *source = source_of_text(&compiler->workspace, name, rule, strlen(rule));

	source->shipped = true;
	compiler->origin = ORIGIN_BASE;
	compile_statements(compiler, parse_source(&compiler->workspace, source), 1);
}

static void compile_implied(struct compiler *compiler, struct policy_settings settings)
{
	if (settings.whitelist)
		permit_handled(compiler);
	if (settings.implies_escapes)
		compile_shipped(compiler, "<escapes>", ORIGIN_ESCAPES);
	compile_shipped(compiler, "<always>", ORIGIN_ALWAYS);
	if (settings.whitelist && compiler->permits_hosts)
		compile_shipped(compiler, "<host-calls>", ORIGIN_POLICY);
	if (settings.whitelist && settings.private_folders)
		compile_made_rule(compiler, "<private folders>", private_rule(compiler));

	/* The base only permits, and a blacklist permits anyway. */
	if (!settings.has_base)
		return;
	compile_shipped(compiler, "<base>", ORIGIN_BASE);
	compile_made_rule(compiler, "<library directories>", library_rule(compiler));
}

static void run(struct compiler *compiler, const char *bytes, size_t length)
{
	struct workspace *workspace = &compiler->workspace;
	const char *file = compiler->input->file;

	start(compiler);
	compile_options(compiler);
	if (bytes)
		compiler->statements = compile_source(compiler, source_of_bytes(workspace, file, bytes, length), 1);
	else if (file)
		compiler->statements = compile_file(compiler, file, NULL, 1);

	struct policy_settings settings = settle_settings(compiler);

	settle_expectations(compiler);
	if (workspace->error_count)
		return;
	compile_implied(compiler, settings);
	serialize_regexes(compiler);
	if (workspace->error_count)
		return;
	assemble_image(compiler, settings);
	plan_calls(compiler->image);
	if (workspace->wants_warnings)
		lint_rules(compiler);
}

/* Frees the workspace and reports that it ran out, without allocating. */
static void report_exhaustion(struct compiler *compiler)
{
	static struct source source;
	static struct diagnostic diagnostic = {
	        .location.source = &source, .message = "the policy needs too much memory to compile", .is_error = true};
	struct workspace *workspace = &compiler->workspace;

	source.name = compiler->input->file ?: "--rule";
	workspace_free(workspace);
	free(compiler->image);
	compiler->image = NULL;
	compiler->taken_as_given = 0;
	*workspace = (struct workspace){.diagnostics = {.items = &diagnostic, .count = 1}, .error_count = 1};
}

static void run_within_budget(struct compiler *compiler, const char *bytes, size_t length)
{
	if (setjmp(compiler->workspace.exhausted)) {
		free_regexes(compiler);
		report_exhaustion(compiler);
	} else {
		run(compiler, bytes, length);
	}
	close_busy_directory(compiler);
}

/* What stays the same if a policy has to be compiled twice. */
struct job {
	const struct policy_input *input;
	unsigned options;
	const struct compiler *beneath;
};

static struct compiler *compile_once(struct job job, const char *bytes, size_t length, unsigned private_folders)
{
	struct compiler *compiler = calloc(1, sizeof *compiler);

	if (!compiler) {
		fputs("detox: out of memory\n", stderr);
		return NULL;
	}
	compiler->input = job.input;
	compiler->beneath = job.beneath;
	compiler->private_folders = private_folders;
	compiler->workspace.wants_warnings = job.options & (COMPILE_WARNINGS | COMPILE_FOR_RUN);
	compiler->wants_advice = job.options & COMPILE_WARNINGS;
	compiler->for_syntax = job.options & COMPILE_FOR_SYNTAX;
	compiler->is_fragment = job.options & COMPILE_FRAGMENT;
	run_within_budget(compiler, bytes, length);
	return compiler;
}

/* If a `private` statement is met after its variable has been used, the policy is compiled again in that knowledge. */
static struct compiler *compile_job(struct job job, const char *bytes, size_t length)
{
	struct compiler *compiler = compile_once(job, bytes, length, 0);

	while (compiler && compiler->private_folders & compiler->taken_as_given) {
		CLEANUP(compiler_free) struct compiler *earlier = compiler;
		const struct source *source = bytes ? NULL : earlier->source;

		/* The file is not read again, since it may be a pipe. */
		compiler = compile_once(job, source ? source->text : bytes, source ? source->length : length,
		                        earlier->private_folders);
	}
	return compiler;
}

struct compiler *compile_bytes(const struct policy_input *input, unsigned options, const char *bytes, size_t length)
{
	return compile_job((struct job){input, options, NULL}, bytes, length);
}

struct compiler *compile_layer(const struct policy_input *input, unsigned options, const struct compiler *beneath)
{
	return compile_job((struct job){input, options, beneath}, NULL, 0);
}

struct compiler *compile(const struct policy_input *input, unsigned options)
{
	return input->base_count ? compile_layers(input, options) : compile_layer(input, options, NULL);
}

void compiler_free(struct compiler **compiler)
{
	if (!*compiler)
		return;
	for (unsigned i = 0; i < LAYER_LIMIT; i++)
		compiler_free(&(*compiler)->layers[i]);
	free((*compiler)->layer_inputs);
	close_busy_directory(*compiler);
	free_regexes(*compiler);
	workspace_free(&(*compiler)->workspace);
	free((*compiler)->image);
	free(*compiler);
}

struct policy_image *policy_load(const struct policy_input *input, size_t *size)
{
	CLEANUP(compiler_free) struct compiler *compiler = compile(input, COMPILE_FOR_RUN);

	if (!compiler)
		return NULL;

	struct vector *diagnostics = &compiler->workspace.diagnostics;
	uint32_t unshown = compiler->image ? diagnostics->count - smaller(diagnostics->count, RUN_WARNING_LIMIT) : 0;

	diagnostics_sort(&compiler->workspace);
	diagnostics->count -= unshown;
	if (!compiler->image || !input->hides_warnings)
		diagnostics_print(&compiler->workspace, stderr);
	if (unshown && !input->hides_warnings)
		fputs("detox: there are more warnings; detox check prints them\n", stderr);

	struct policy_image *image = compiler->image;
	*size = compiler->image_size;
	compiler->image = NULL;
	return image;
}
