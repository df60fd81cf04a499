#include "sandboxd/runtime/report/hints.h"

#include "sandboxd/records/hint_tally.h"
#include "sandboxd/records/hint_text.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/streams.h"
#include "sandboxd/runtime/report/submit.h"
#include "sandboxd/runtime/witness/witness.h"

static struct hint_tally tally;
static uint32_t are_spent; /* atomic */

bool hint_is_wanted(struct verdict verdict, const struct request *judged)
{
	return sandbox.settings->gives_hints && !__atomic_load_n(&are_spent, __ATOMIC_RELAXED) &&
	       hint_is_possible(verdict, judged);
}

static struct hint *hint_in(struct record_workspace *workspace)
{
	_Static_assert(sizeof workspace->argv >= sizeof(struct hint),
	               "the hint takes the place of an exec's arguments");
	return (struct hint *)workspace->argv;
}

static void give(struct record_workspace *workspace)
{
	const struct hint *hint = hint_in(workspace);
	int fate = sandbox.settings->is_supervised ? submit_hint(workspace, hint) : (int)hint_tally_take(&tally, hint);
	struct text line = TEXT_OVER(workspace->line);

	if (fate == HINTS_ARE_SPENT)
		__atomic_store_n(&are_spent, true, __ATOMIC_RELAXED);
	if (fate != HINT_IS_DUE)
		return;
	text_format(&line, "%s\n", hint->line);
	output_stderr(&line, WAIT_BRIEFLY);
}

void hint_refusal(struct record_workspace *workspace, struct record *record)
{
	struct live_witness live;
	struct verdict refusal;

	record->source.program = sandbox.program;
	if (witness_of(record->call, record->request, &live, &refusal) &&
	    hint_for_record(hint_in(workspace), record, workspace, &live.witness))
		give(workspace);
}
