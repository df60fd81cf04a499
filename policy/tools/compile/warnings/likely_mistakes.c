/* Warns of rules that are well formed, but refuse less than their author is likely to think. */
#include "policy/tools/compile/subjects.h"
#include "policy/tools/compile/warnings/warnings.h"
#include "policy/tools/syntax/diagnostics.h"

#include <ctype.h>
#include <unistd.h>

/* Each row lists operations that can do each other's work. Their arguments differ, so no one name covers them all. */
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

/* Warns of a constant in the wrong position: ioctl(TIOCSTI) is a rule on descriptor 21522. */
static void lint_constants(struct compiler *compiler, const struct term *term, const struct signature *signature,
                           unsigned position)
{
	const struct constant *constant = term->kind == TERM_NAME ? constant_find(term->text) : NULL;
	const struct parameter *given = &signature->parameters[position];

	for (unsigned later = position + 1; constant && later < signature->count; later++)
		if (constant->family != given->family && constant->family == signature->parameters[later].family) {
			WARN_OF_MISTAKE(compiler, compiler->protects, term,
			                "%s belongs in '%s', but stands in '%s'; write * for an argument to skip",
			                term->text, signature->parameters[later].name, given->name);
			return;
		}
	for (const struct term *child = term->children; child && given->kind != VALUE_ADDRESS; child = child->next)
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

/* What is likely to be wrong with a pattern, or NULL. */
static const char *pattern_mistake(const char *text)
{
	const char *dollar = strchr(text, '$');
	size_t length = strlen(text);

	if (dollar && (dollar == text || dollar[-1] == '/') && (isalpha((uint8_t)dollar[1]) || dollar[1] == '('))
		return dollar == text ? "this dollar sign is part of a relative name; a variable is written ${NAME}"
		                      : "this dollar sign is part of the name; a variable is written ${NAME}";
	if (text[0] == '~' || strncmp(text, "@{", 2) == 0 || (text[0] == '%' && isalpha((uint8_t)text[1])))
		return "this is a relative name, and nothing in it is expanded; a variable is written ${NAME}";
	if (strstr(text, ", /") || strstr(text, ",/"))
		return "this is one pattern, with a comma in it";
	if (strstr(text, "* /") || strstr(text, "*:/"))
		return "this is one pattern; give each path its own quotes";
	if (length && (text[0] == ' ' || text[length - 1] == ' '))
		return "the space at the start or the end of this pattern is part of the name";
	if (strncmp(text, "^/", 2) == 0)
		return "this is a relative name; a regular expression is written re\"...\"";
	return has_shell_pattern(text) ? "?, [ ] and { } are plain characters here; only * and ** are wildcards" : NULL;
}

static const char *regex_mistake(const char *text)
{
	if (strncmp(text, "^~", 2) == 0 || strncmp(text, "~/", 2) == 0)
		return "~ is not expanded; write ${HOME}";
	for (const char *at = text; *at; at += at[0] == '\\' && at[1] ? 2 : 1)
		if (at[0] == '$' && isalpha((uint8_t)at[1]) && !memchr(text, '[', at - text))
			return "this dollar sign means the end of the path; a variable is written ${NAME}";
	return NULL;
}

static bool is_bare_name(const char *text)
{
	return *text != '*' && !strpbrk(text, "/$");
}

static bool names_file(struct compiler *compiler, const char *pattern)
{
	size_t length = strlen(pattern);

	length -= length > 2 && strcmp(pattern + length - 2, "/*") == 0 ? 2 : 0;
	return access(workspace_copy(&compiler->workspace, pattern, length), F_OK) == 0;
}

static void lint_path(struct compiler *compiler, const struct term *term, bool is_program)
{
	if (term_is(term, TERM_FORM, "any") || term_is(term, TERM_FORM, "unix"))
		for (const struct term *child = term->children; child; child = child->next)
			lint_path(compiler, child, is_program);

	const char *mistake = term->kind == TERM_STRING  ? pattern_mistake(term->text)
	                      : term->kind == TERM_REGEX ? regex_mistake(term->text)
	                                                 : NULL;

	if (!mistake && is_program && compiler->protects && term->kind == TERM_STRING && is_bare_name(term->text))
		mistake = "this name is relative to the working directory, and is not looked up in $PATH; start it "
		          "with /**/ to mean anywhere"; /* If a file has exactly this name, the pattern is probably
		                                           meant as written. */
	if (mistake && !names_file(compiler, term->expanded ?: term->text))
		WARN_OF_MISTAKE(compiler, compiler->protects, term, "%s", mistake);
}

static void lint_subject(struct compiler *compiler, const struct term *subject, const struct rule *rule)
{
	struct signature signature = signature_of(subject->text);
	bool refuses = rule->action == ACTION_DENY || rule->action == ACTION_ERRNO;
	unsigned position = 0;

	if (!signature.name && !path_group_access(subject->text))
		return;
	compiler->protects = rule->action < ACTION_HANDLER && !rule_is_fault(compiler->image, rule);
	for (const struct term *argument = subject->children; argument; argument = argument->next, position++) {
		lint_access_mode(compiler, argument, !action_permits(rule->action));
		if (signature.name && position >= signature.count)
			break;
		if (!signature.name || signature.parameters[position].kind == VALUE_PATH ||
		    term_is(argument, TERM_FORM, "unix"))
			lint_path(compiler, argument,
			          signature.name ? name_covers(signature.name)[0] == OP_execve
			                         : path_group_access(subject->text) == ACCESS_EXEC);
		else
			lint_constants(compiler, argument, &signature, position);
	}
	if (compiler->wants_advice && refuses && signature.name && !signature.raw && !rule->conditions &&
	    !compiler->image->settings.whitelist)
		lint_siblings(compiler, subject, signature);
}

void lint_likely_mistakes(struct compiler *compiler)
{
	const struct written_rule *written = compiler->written_rules.items;

	for (uint32_t rule = 1; rule < compiler->written_rules.count && compiler->workspace.wants_warnings; rule++)
		for (const struct term *subject = written[rule].statement->subjects;
		     subject && !subject->location.source->shipped; subject = subject->next)
			lint_subject(compiler, subject, image_rule(compiler->image, rule));
}
