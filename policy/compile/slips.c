/* Warns of rules that are well formed, but refuse less than their author is likely to think. */
#include "policy/compile/subjects.h"
#include "policy/syntax/diagnostics.h"

#include <ctype.h>
#include <sys/stat.h>

/* Operations with other arguments and so other names, of which one can do the work of another. */
static const char *const siblings[][5] = {
        {"read", "readv", "pread64", "preadv"},
        {"write", "writev", "pwrite64", "pwritev"},
        {"sendto", "sendmsg"},
        {"recvfrom", "recvmsg"},
        {"kill", "tgkill"},
        {"setuid", "setreuid", "setresuid"},
        {"setgid", "setregid", "setresgid"},
};

static bool is_never_refused(const struct compiler *compiler, const char *name)
{
	return !compiler->tallies[name_covers(call_name_find(name))[0]].refuses;
}

static void lint_siblings(struct compiler *compiler, const struct term *subject, struct signature signature)
{
	for (size_t row = 0; row < COUNT(siblings); row++) {
		const char *left = "";
		bool is_member = false;

		for (const char *const *name = siblings[row]; *name; name++)
			is_member |= name_covers(call_name_find(*name))[0] == name_covers(signature.name)[0];
		for (const char *const *name = siblings[row]; is_member && *name; name++)
			if (is_never_refused(compiler, *name))
				left = workspace_format(&compiler->workspace, "%s%s%s", left, *left ? ", " : "", *name);
		if (*left)
			WARN(compiler, subject, "no rule refuses %s, which can do the same%s", left,
			     name_covers(signature.name)[0] == OP_sendto ? "; a rule on connect holds for every send"
			                                                 : "");
	}
}

/* ioctl(TIOCSTI) is a rule on descriptor 21522. */
static void lint_constants(struct compiler *compiler, const struct term *term, const struct signature *signature,
                           unsigned position)
{
	const struct constant *constant = term->kind == TERM_NAME ? constant_find(term->text) : NULL;
	const struct parameter *own = &signature->parameters[position];

	for (unsigned later = position + 1; constant && later < signature->count; later++)
		if (constant->family != own->family && constant->family == signature->parameters[later].family) {
			WARN(compiler, term, "%s belongs in '%s', but stands in '%s'; write * for an argument to skip",
			     term->text, signature->parameters[later].name, own->name);
			return;
		}
	for (const struct term *child = term->children; child && own->kind != VALUE_ADDRESS; child = child->next)
		lint_constants(compiler, child, signature, position);
}

/* The access mode is one value, so a test for O_WRONLY says nothing of O_RDWR. */
static void lint_access_mode(struct compiler *compiler, const struct term *term, bool refuses)
{
	if (term_is(term, TERM_FORM, refuses ? "has" : "lacks") && !term->children->next &&
	    term_is(term->children, TERM_NAME, "O_WRONLY"))
		WARN(compiler, term, "O_RDWR writes too, and gets past this; %s covers every way",
		     refuses ? "not(readonly)" : "readonly");
}

static bool has_shell_pattern(const char *text)
{
	const char *brace = strchr(text, '{'), *bracket = strchr(text, '[');

	return strchr(text, '?') || (bracket && strchr(bracket, ']')) ||
	       (brace && (brace == text || brace[-1] != '$') && strchr(brace, ','));
}

static void lint_path(struct compiler *compiler, const struct term *term, bool wants_tree)
{
	const char *text = term->expanded ?: term->text;
	struct stat status;

	if (term_is(term, TERM_FORM, "any"))
		for (const struct term *child = term->children; child; child = child->next)
			lint_path(compiler, child, wants_tree);
	if (term->kind != TERM_STRING)
		return;
	if (term->text[0] == '$' && isalpha((uint8_t)term->text[1]))
		WARN(compiler, term, "this dollar sign is part of a relative name; a variable is written ${NAME}");
	else if (strstr(term->text, ", /"))
		WARN(compiler, term, "this is one pattern, with a comma in it");
	else if (has_shell_pattern(term->text))
		WARN(compiler, term, "?, [ ] and { } are plain characters here; only * and ** are wildcards");
	else if (wants_tree && !strchr(text, '*') && stat(text, &status) == 0 && S_ISDIR(status.st_mode))
		WARN(compiler, term, "this refuses the folder alone; end it with /* to refuse what it holds");
}

static void lint_subject(struct compiler *compiler, const struct term *subject, const struct rule *rule)
{
	struct signature signature = signature_of(subject->text);
	bool refuses = rule->action == ACTION_DENY || rule->action == ACTION_ERRNO;
	unsigned position = 0;

	if (!signature.name && !path_group_access(subject->text))
		return;
	for (const struct term *argument = subject->children; argument; argument = argument->next, position++) {
		lint_access_mode(compiler, argument, !action_permits(rule->action));
		if (!signature.name)
			lint_path(compiler, argument, refuses);
		else if (signature.parameters[position].kind == VALUE_PATH)
			lint_path(compiler, argument, false);
		else
			lint_constants(compiler, argument, &signature, position);
	}
	if (refuses && signature.name && !signature.raw && !rule->conditions && !compiler->image->settings.whitelist)
		lint_siblings(compiler, subject, signature);
}

void lint_slips(struct compiler *compiler)
{
	const struct written_rule *written = compiler->written_rules.items;

	for (uint32_t rule = 1; rule < compiler->written_rules.count && compiler->workspace.wants_warnings; rule++)
		for (const struct term *subject = written[rule].statement->subjects; subject; subject = subject->next)
			lint_subject(compiler, subject, image_rule(compiler->image, rule));
}
