#include "policy/tools/compile/subjects.h"

static const struct {
	const char *name;
	unsigned access;
} path_groups[] = {
        {"@path-read", ACCESS_READ | ACCESS_LOOKUP},
        {"@path-write", ACCESS_WRITE},
        {"@path-exec", ACCESS_EXEC},
        {"@path-any", ACCESS_READ | ACCESS_LOOKUP | ACCESS_WRITE | ACCESS_EXEC},
};

unsigned path_group_access(const char *name)
{
	for (size_t i = 0; name[0] == '@' && i < COUNT(path_groups); i++)
		if (strcasecmp(name, path_groups[i].name) == 0)
			return path_groups[i].access;
	return 0;
}

static void offer_groups(struct compiler *compiler, struct nearest *nearest)
{
	for (size_t i = 0; i < COUNT(path_groups); i++)
		nearest_offer(nearest, path_groups[i].name);
	for (size_t i = 0; i < call_group_count; i++)
		nearest_offer(nearest, workspace_format(&compiler->workspace, "@%s", call_groups[i].name));
}

struct signature find_call(struct compiler *compiler, const struct term *term)
{
	static const char *const keywords[] = {"mode",         "default",     "base",   "floor",
	                                       "capabilities", "environment", "private"};
	struct signature signature = signature_of(term_is_named(term) ? term->text : "");

	if (signature.name || compiler->workspace.halted)
		return signature;
	if (!term_is_named(term)) {
		ERROR(compiler, term, "expected the name of a call");
		return signature;
	}

	struct nearest nearest = {.word = signature.raw ? strchr(term->text, '.') + 1 : term->text};
	for (size_t i = 0; i < call_name_count; i++)
		if (!signature.raw || call_names[i].call != CALL_UNKNOWN)
			nearest_offer(&nearest, call_names[i].spelling.name);
	for (size_t i = 0; i < COUNT(keywords); i++)
		nearest_offer(&nearest, keywords[i]);
	offer_groups(compiler, &nearest);
	error_unknown(&compiler->workspace, term->location, "call", nearest);
	return signature;
}

static void add_covered(const uint16_t *covers, struct operations *operations)
{
	for (; *covers; covers++)
		operations->has[*covers] = true;
}

static void add_group(struct compiler *compiler, const struct term *term, struct operations *operations)
{
	const struct call_group *group = call_group_find(term->text + 1);
	struct nearest nearest = {.word = term->text};

	if (!group) {
		offer_groups(compiler, &nearest);
		error_unknown(&compiler->workspace, term->location, "group", nearest);
		return;
	}
	for (const uint16_t *call = group->calls; *call; call++)
		if (*call == CALL_open_tree)
			operations->has_open_tree = true;
		else
			add_covered(call_operations(*call), operations);
	/* No rule can see what a ring does, so only a rule that names these calls decides them. */
	operations->has[OP_io_uring_setup] = operations->has[OP_io_uring_enter] = false;
	operations->has[OP_io_uring_register] = false;
}

void add_operations(struct compiler *compiler, const struct term *term, struct operations *operations)
{
	unsigned access = term_is_named(term) ? path_group_access(term->text) : 0;

	if (term->children && term_is_named(term)) {
		ERROR(compiler, term->children, "%s takes no arguments here", term->text);
	} else if (access) {
		for (unsigned operation = 1; operation < OP_COUNT; operation++)
			operations->has[operation] |= (operation_access(operation) & access) != 0;
	} else if (term_is_named(term) && term->text[0] == '@') {
		add_group(compiler, term, operations);
	} else {
		struct signature signature = find_call(compiler, term);

		if (signature.name && signature.raw)
			ERROR(compiler, term, "'except' takes out whole operations; give %s a rule of its own first",
			      term->text);
		else if (signature.name)
			add_covered(name_covers(signature.name), operations);
	}
}
