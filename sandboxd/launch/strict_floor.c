#include "sandboxd/launch/strict_floor.h"

#include "guards/floor/marks.h"
#include "policy/describe/verdict.h"
#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

void demand_whole_floor(struct floor *floor, struct landlock *landlock, const struct policy_image *policy)
{
	struct mark *marks = floor_marks(floor, landlock);
	bool is_whole = true;

	if (!marks) {
		errno = ENOMEM;
		launch_fail("cannot build the floor");
	}
	for (uint32_t rule = 0; rule < policy->sections[SECTION_RULES].count; rule++) {
		char place[PATH_MAX + 16];
		struct text text = TEXT_OVER(place);

		if (!marks[rule].fails_strict)
			continue;
		policy_print_rule(&text, policy, image_verdict(policy, rule, REASON_RULE));
		fprintf(stderr, "detox: --floor strict: %s %s: %s", place,
		        rule && action_permits(image_rule(policy, rule)->action) && marks[rule].hold == HOLD_WIDER
		                ? "permits more in the kernel than it says"
		                : "is left to the monitor alone",
		        marks[rule].why);
		text = TEXT_OVER(place);
		policy_print_rule(&text, policy, image_verdict(policy, marks[rule].cause, REASON_RULE));
		if (marks[rule].has_cause)
			fprintf(stderr, " (cause: %s)", place);
		fputc('\n', stderr);
		is_whole = false;
	}
	free(marks);
	if (is_whole)
		return;
	fputs("detox: try --floor full, which has a supervisor hold the rules on files and addresses that the kernel "
	      "cannot\n",
	      stderr);
	exit(EXIT_SANDBOX_FAILED);
}
