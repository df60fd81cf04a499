#include "sandboxd/runtime/report/submit.h"

#include "policy/core/eval/handlers.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/channel/testimony.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/output/streams.h"
#include "sandboxd/runtime/report/evidence.h"
#include "sandboxd/runtime/threads/thread.h"
#include "sandboxd/runtime/witness/witness.h"

#include <string.h>

static uint32_t left_count; /* atomic */

/* A witness that passes each question on, and adds the answer to a request. */
struct scribe {
	struct witness witness;
	struct live_witness live;
	struct packet *packet;
};

static struct turn note(struct witness *witness, unsigned question, uint32_t subject, struct turn answer)
{
	struct packet *packet = ((struct scribe *)witness)->packet;

	if (!packet_find(packet, PART_ANSWER, answer_key(question, subject)))
		packet_add(packet, PART_ANSWER, answer_key(question, subject), &answer, sizeof answer);
	return answer;
}

static enum answer called(struct witness *witness, enum relation relation, uint32_t place)
{
	struct witness *live = &((struct scribe *)witness)->live.witness;

	return note(witness, relation, place, (struct turn){.ordinal = live->called(live, relation, place)}).ordinal;
}

static struct turn turn(struct witness *witness, uint32_t counter)
{
	struct witness *live = &((struct scribe *)witness)->live.witness;

	return note(witness, QUESTION_TURN, counter, live->turn(live, counter));
}

static bool has_met(struct witness *witness, uint32_t handler)
{
	struct witness *live = &((struct scribe *)witness)->live.witness;

	return note(witness, QUESTION_HAS_MET, handler, (struct turn){.ordinal = live->has_met(live, handler)}).ordinal;
}

static uint32_t user(struct witness *witness)
{
	struct witness *live = &((struct scribe *)witness)->live.witness;

	return live->user(live);
}

/*
 * Judges the call again, to learn the answers that the supervisor will need. The thread's testimony will not do: it has
 * none for a hook, and a handler may have had other calls judged since.
 */
static void add_answers(struct packet *packet, const struct record *record)
{
	const struct policy_image *policy = record->settings->policy;
	struct scribe scribe = {.packet = packet};
	struct hook_set hooks = {0};
	struct verdict refusal;
	uint32_t hook;

	if (!witness_of(record->call, record->request, &scribe.live, &refusal))
		return;
	scribe.witness = scribe.live.witness;
	scribe.witness.user = user;
	scribe.witness.called = called;
	scribe.witness.has_met = scribe.witness.has_met ? has_met : NULL;
	/* A call that only carries counts has not been judged yet, and must not use up a turn. */
	scribe.witness.turn = scribe.witness.turn && record->verdict.action != ACTION_ALLOW ? turn : NULL;
	if (record->call->hooked) {
		for (hook = 0; hook < image_hook_count(policy); hook++)
			if (image_hook(policy, hook)->rule == record->verdict.rule)
				hook_set_add(&hooks, hook);
		policy_judge_hooks(policy, &hooks, &scribe.witness, &hook);
	} else if (!policy_plan(policy, record->request->call)->settled) {
		policy_judge(policy, record->request, &scribe.witness);
	}
}

static void add_string(struct packet *packet, enum report_key key, const char *string)
{
	if (string)
		packet_add(packet, PART_REPORT, key, string, strlen(string) + 1);
}

static void add_claim(struct packet *packet, const struct record *record, bool is_for_syslog)
{
	const struct record_claim claim = {
	        .number = record->call->number,
	        .result = record->verdict.result,
	        .rule = record->verdict.rule,
	        .action = record->verdict.action,
	        .reason = record->verdict.reason,
	        .is_argv_cut = record->is_argv_cut,
	        .is_for_syslog = is_for_syslog,
	        .dropped = record->dropped,
	        .lost = record->lost,
	};

	packet_header(packet)->flags = record->source.in_loader ? FLAG_IN_LOADER : 0;
	packet_add(packet, PART_REPORT, REPORT_CLAIM, &claim, sizeof claim);
	add_string(packet, REPORT_SITE, record->source.site);
	add_string(packet, REPORT_CALLER, record->source.caller);
	add_string(packet, REPORT_HOOKED, record->call->hooked);
}

/* The reply's socket is a temporary descriptor. After a hook's record, nothing else would let go of the table. */
static int ask(struct packet *packet, unsigned options)
{
	struct thread *self = thread_self();
	bool held_table = self->temporaries.are_open;
	int error = channel_ask(packet, options);

	if (!held_table)
		temporaries_let_go(self);
	return error;
}

int submit_record(struct record_workspace *workspace, const struct record *record, bool is_for_syslog)
{
	struct packet packet;

	_Static_assert(sizeof workspace->line >= PACKET_SIZE, "the request takes the place of the record's text");
	packet_start(&packet, workspace->line, PACKET_SIZE, REQUEST_RECORD);
	add_claim(&packet, record, is_for_syslog);
	testimony_add(&packet, false);
	add_answers(&packet, record);

	bool needs_directory = evidence_add(&packet, record->request, &workspace->judged);
	int error = ask(&packet, needs_directory ? CHANNEL_LENDS_DIRECTORY : 0);
	bool is_one_way = error == -EMFILE || error == -ENFILE;

	if (is_one_way)
		error = channel_tell(&packet);
	else if (!error)
		error = (int)channel_result(&packet);
	if (!is_for_syslog && (is_one_way || error == RECORD_FLOODED))
		__atomic_store_n(&left_count, true, __ATOMIC_RELAXED);
	/* The supervisor must still find the process, and with no reply there is no telling when it has. */
	if (is_one_way && (record->verdict.action == ACTION_DENY || record->verdict.action == ACTION_ALLOW))
		output_linger();
	return error;
}

/* It waits for the reply, so that the hint comes before the program's own complaint. */
int submit_hint(struct record_workspace *workspace, const struct hint *hint)
{
	struct packet packet;

	packet_start(&packet, workspace->line, PACKET_SIZE, REQUEST_HINT);
	packet_add(&packet, PART_REPORT, 0, hint, sizeof *hint);

	int error = ask(&packet, 0);

	return error == -EMFILE || error == -ENFILE ? channel_tell(&packet) : error ?: (int)channel_result(&packet);
}

bool submit_left_count(void)
{
	return __atomic_load_n(&left_count, __ATOMIC_RELAXED);
}
