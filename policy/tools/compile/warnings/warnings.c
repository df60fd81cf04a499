/* Runs the checks: all of them for `check`, and at a launch only those that a refusal protects what it names. */
#include "policy/tools/compile/warnings/warnings.h"

void lint_rules(struct compiler *compiler)
{
	if (compiler->refusals.count) {
		lint_shadowed(compiler);
		lint_overlapped(compiler);
		lint_refused_paths(compiler);
	}
	lint_likely_mistakes(compiler);
	lint_bypasses(compiler);
	if (!compiler->wants_advice)
		return;
	lint_rule_order(compiler);
	lint_raw_sockets(compiler);
}
