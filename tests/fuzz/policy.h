/* What the two policy targets do with an input: compile it, judge its expect lines, and convert it both ways. */
#pragma once

#include "policy/tools/compile/written_call.h"
#include "policy/tools/syntax/print.h"

#include <stdlib.h>

static void check_conversion(const struct compiler *original, const char *name,
                             void (*print)(struct text *, const struct statement *))
{
	static char buffer[1 << 20];
	struct text text = TEXT_OVER(buffer);
	struct policy_input request = {.file = name};

	print(&text, original->statements);
	if (text.cut)
		return;

	CLEANUP(compiler_free) struct compiler *copy = compile_bytes(&request, 0, buffer, text.length);
	if (!copy->image || copy->clauses.count != original->clauses.count ||
	    copy->tests.count != original->tests.count ||
	    memcmp(&copy->image->settings, &original->image->settings,
	           offsetof(struct policy_settings, guards) + GUARD_COUNT) != 0) {
		diagnostics_print(&copy->workspace, stderr);
		fprintf(stderr, "this conversion changed the policy:\n%s", buffer);
		abort();
	}
}

static void try_policy(const char *name, const uint8_t *data, size_t size)
{
	static FILE *nowhere;
	struct policy_input request = {.file = name};
	CLEANUP(compiler_free)
	struct compiler *compiler = compile_bytes(&request, COMPILE_WARNINGS, size ? (const char *)data : "", size);

	if (!nowhere)
		nowhere = fopen("/dev/null", "w");
	diagnostics_print(&compiler->workspace, nowhere);
	if (!compiler->image)
		return;
	for (uint32_t i = 0; i < compiler->expectations.count; i++) {
		const struct expectation *expectation = (const struct expectation *)compiler->expectations.items + i;
		const struct plan *plan = policy_plan(compiler->image, expectation->written.call);
		struct verdict verdict;

		if (judge_written_call(compiler, &expectation->written, &verdict) == 0 && plan->settled &&
		    verdict.reason != REASON_MATCH_LIMIT &&
		    (verdict.action != plan->verdict.action || verdict.result != plan->verdict.result))
			abort();
	}
	check_conversion(compiler, "converted.pol", print_pol);
	check_conversion(compiler, "converted.yaml", print_yaml);
}
