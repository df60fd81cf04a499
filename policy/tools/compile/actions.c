/* Compiles a rule's action: deny, errno(), return(), handler(), log or allow. */
#include "policy/tools/compile/arguments.h"

#define ERRNO_LIMIT 4095

struct verdict compile_action(struct compiler *compiler, struct term *term)
{
	static const char *const actions[] = {[ACTION_DENY] = "deny",
	                                      [ACTION_ERRNO] = "errno",
	                                      [ACTION_RETURN] = "return",
	                                      [ACTION_HANDLER] = "handler",
	                                      [ACTION_LOG] = "log",
	                                      [ACTION_ALLOW] = "allow",
	                                      NULL};
	struct verdict verdict = {0};
	int action = choose_name(&compiler->workspace, term->location, "action", term_is_named(term) ? term->text : "",
	                         actions);
	bool has_result = action == ACTION_ERRNO || action == ACTION_RETURN;

	if (action == ACTION_HANDLER)
		return (struct verdict){.action = ACTION_HANDLER, .result = compile_handler(compiler, term)};
	if (action < 0 || !check_count(compiler, term, has_result, has_result))
		return verdict;
	verdict.action = action;
	if (!has_result || !value_integer(compiler, term->children, action == ACTION_ERRNO ? FAMILY_ERRNO : FAMILY_NONE,
	                                  &verdict.result))
		return verdict;
	if (action == ACTION_RETURN)
		return verdict;

	const struct constant *named = term->children->kind == TERM_NAME ? constant_find(term->children->text) : NULL;
	if (verdict.result < 1 || verdict.result > ERRNO_LIMIT || (named && named->family != FAMILY_ERRNO))
		ERROR(compiler, term->children, "errno takes a name such as EPERM, or a number from 1 to %d",
		      ERRNO_LIMIT);
	else
		verdict.result = -verdict.result;
	return verdict;
}
