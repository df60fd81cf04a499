/* The statements that are not rules: mode, default, base, floor, report, guard, capabilities, environment and private.
 */
#include "policy/tools/compile/compiler.h"
#include "policy/tools/compile/floor_names.h"
#include "policy/tools/syntax/control_characters.h"
#include "policy/tools/tables/names.h"

static int choose(struct compiler *compiler, const struct term *term, const char *what, const char *const *names)
{
	const char *word = term->kind == TERM_NAME || term->kind == TERM_NUMBER ? term->text : NULL;

	if (!word) {
		ERROR(compiler, term, "expected a word here, such as %s", names[0]);
		return -1;
	}
	return choose_name(&compiler->workspace, term->location, what, word, names);
}

static void set(struct compiler *compiler, struct setting *setting, struct setting new)
{
	const struct statement *old = setting->statement;
	bool differs = old && (setting->value != new.value || setting->result != new.result);

	/* A policy that is written for one mode means something else in the other. */
	if (differs && (setting == &compiler->mode || old->location.source == new.statement->location.source ||
	                (setting == &compiler->floor && new.depth == setting->depth)))
		ERROR(compiler, new.statement, "this contradicts %s:%u", old->location.source->name,
		      old->location.line);
	if (!old || new.depth < setting->depth)
		*setting = new;
}

static void keep_capability(struct compiler *compiler, const struct term *term)
{
	bool has_prefix = strncasecmp(term->text, "cap_", 4) == 0;
	const char *name = has_prefix ? term->text + 4 : term->text;
	const struct constant *constant = constant_find(workspace_format(&compiler->workspace, "CAP_%s", name));
	struct nearest nearest = {.word = name};

	if (term_is(term, TERM_NAME, "none"))
		return;
	if (term->kind == TERM_NAME && constant && constant->family == FAMILY_CAPABILITY) {
		compiler->kept_capabilities |= 1ULL << constant->value;
		return;
	}
	for (size_t i = 0; i < constant_count; i++)
		if (constants[i].family == FAMILY_CAPABILITY)
			nearest_offer(&nearest, constants[i].name + 4);
	error_unknown(&compiler->workspace, term->location, "capability", nearest);
}

static void compile_guard(struct compiler *compiler, struct setting new)
{
	static const char *const guards[] = {
	        [GUARD_EXEC] = "exec", [GUARD_STACK] = "stack", [GUARD_CALLER] = "caller", NULL};
	static const char *const states[] = {"on", "off", "true", "false", "yes", "no", NULL};
	int guard = choose(compiler, new.statement->subjects, "guard", guards);
	int state = choose(compiler, new.statement->value, "state", states);

	new.value = state % 2 == 0;
	if (guard >= 0 && state >= 0)
		set(compiler, &compiler->guards[guard], new);
}

static void compile_floor(struct compiler *compiler, struct setting new)
{
	int floor = choose(compiler, new.statement->value, "floor", floor_names());

	if (floor < 0)
		return;
	new.value = floor;
	if (!compiler->open_includes)
		set(compiler, &compiler->floor, new);
	else if (!compiler->included_floor.statement)
		compiler->included_floor = new;
	else if (!compiler->rival_floor.statement && new.value != compiler->included_floor.value)
		compiler->rival_floor = new;
}

void compile_setting(struct compiler *compiler, const struct statement *statement, unsigned depth)
{
	static const char *const modes[] = {"whitelist", "blacklist", "allowlist", "denylist", NULL};
	static const char *const bases[] = {"none", NULL};
	static const char *const reports[] = {"once", "never", NULL};
	static const char *const folders[] = {"tmp", "home", NULL};
	struct setting new = {.statement = statement, .depth = depth};

	if (statement->kind == STATEMENT_MODE) {
		int mode = choose(compiler, statement->value, "mode", modes);

		new.value = mode % 2 == 0;
		if (mode >= 0)
			set(compiler, &compiler->mode, new);
	} else if (statement->kind == STATEMENT_DEFAULT) {
		struct verdict verdict = compile_action(compiler, statement->value);

		if (verdict.action == ACTION_HANDLER)
			ERROR(compiler, statement->value,
			      "the default cannot be a handler; give the handler a group of calls");
		new.value = verdict.action;
		new.result = verdict.result;
		set(compiler, &compiler->unlisted, new);
	} else if (statement->kind == STATEMENT_BASE) {
		choose(compiler, statement->value, "base", bases);
		set(compiler, &compiler->base, new);
	} else if (statement->kind == STATEMENT_REPORT) {
		new.value = choose(compiler, statement->value, "way to report", reports) == 0;
		set(compiler, &compiler->report, new);
	} else if (statement->kind == STATEMENT_FLOOR) {
		compile_floor(compiler, new);
	} else if (statement->kind == STATEMENT_GUARD) {
		compile_guard(compiler, new);
	} else if (statement->kind == STATEMENT_ENVIRONMENT) {
		compile_environment(compiler, statement, depth);
	} else if (statement->kind == STATEMENT_PRIVATE) {
		for (const struct term *term = statement->value; term; term = term->next)
			choose(compiler, term, "private folder", folders);
	} else {
		compiler->capabilities = statement;
		for (const struct term *term = statement->value; term; term = term->next)
			keep_capability(compiler, term);
	}
}

static void demand_mode(struct compiler *compiler)
{
	struct workspace *workspace = &compiler->workspace;
	const struct diagnostic *diagnostics = workspace->diagnostics.items;
	const char *file = compiler->input->file;
	const struct source *source = compiler->statements ? compiler->statements->location.source : NULL;

	if (compiler->for_syntax || compiler->is_fragment)
		return;
	/* A statement that could not be read may well have been the mode. */
	for (uint32_t i = 0; i < workspace->diagnostics.count; i++)
		if (diagnostics[i].is_error &&
		    (!source || strcasestr(source->text, "mode") || strcasestr(source->text, "list")))
			return;
	error_at(workspace, (struct location){source ?: source_of_text(workspace, file, "", 0), 1, 1},
	         "the policy must state its mode: mode:whitelist or mode:blacklist");
}

/* An included file may be someone else's, so only the policy itself can choose a weaker floor. */
static enum floor_mode settle_floor(struct compiler *compiler)
{
	const struct setting *included = &compiler->included_floor;

	if (compiler->floor.statement)
		return compiler->floor.value;
	if (!included->statement)
		return FLOOR_ON;
	if (compiler->rival_floor.statement)
		ERROR(compiler, compiler->rival_floor.statement,
		      "this contradicts %s:%u; state the floor in the policy itself",
		      included->statement->location.source->name, included->statement->location.line);
	else if (included->value == FLOOR_OFF)
		ERROR(compiler, included->statement,
		      "an included file cannot turn the floor off; state the floor in the policy itself");
	return included->value;
}

struct policy_settings settle_settings(struct compiler *compiler)
{
	/* Only a whitelist can include a fragment that has a default. */
	bool whitelist =
	        compiler->mode.statement ? compiler->mode.value : compiler->is_fragment && compiler->unlisted.statement;
	const char *file = escaped_copy(&compiler->workspace, compiler->input->file ?: "");
	struct rule *unlisted = compiler->rules.items;
	struct policy_settings settings = {
	        .whitelist = whitelist,
	        .has_base = whitelist && !compiler->base.statement,
	        .implies_escapes = !whitelist && (compiler->refuses_places || compiler->includes_escapes),
	        .reports_refusals = compiler->report.value,
	        .guards = {[GUARD_EXEC] = whitelist, [GUARD_CALLER] = true},
	        .floor = settle_floor(compiler),
	        .capabilities = whitelist || compiler->capabilities ? compiler->kept_capabilities : UINT64_MAX,
	        .private_folders = compiler->private_folders,
	        .environment = settle_environment(compiler),
	};

	if (settings.private_folders)
		settings.private_parent =
		        add_string(compiler, private_parent(compiler), strlen(private_parent(compiler)));
	if (*file && !compiler->mode.statement)
		demand_mode(compiler);
	else if (!whitelist && compiler->unlisted.statement)
		ERROR(compiler, compiler->unlisted.statement,
		      "'default' is for a whitelist; a blacklist allows the rest");
	for (unsigned guard = 0; guard < GUARD_COUNT; guard++)
		if (compiler->guards[guard].statement)
			settings.guards[guard] = compiler->guards[guard].value;

	unlisted->origin = ORIGIN_MODE;
	unlisted->action = whitelist ? compiler->unlisted.value : ACTION_ALLOW;
	unlisted->result = compiler->unlisted.result;
	unlisted->file = add_string(compiler, file, strlen(file));
	return settings;
}
