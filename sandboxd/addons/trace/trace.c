/* Tells `detox trace` what the program does. Only copies are made here; the reader decodes them. */
#include "base/raw.h"
#include "sandboxd/addons/trace/capture.h"
#include "sandboxd/addons/trace/channel.h"
#include "sandboxd/records/json.h"
#include "sandboxd/runtime/callers/walk.h"
#include "sandboxd/runtime/code/vdso.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/entry/start_stack.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/report/report.h"

#include <string.h>

#define FRAME_NAME_SIZE 512
#define SHOWN_FRAMES 256

static bool trace_wants(enum call_id call)
{
	return trace_board && trace_board->is_traced[call];
}

static void send_value(enum event_kind kind, int64_t value)
{
	struct event *event = event_begin(kind, value);

	if (event)
		event_publish(event);
}

static void send_text(const char *bytes, size_t length)
{
	for (struct event *event; length && (event = event_begin(EVENT_TEXT, 0));) {
		size_t part = smaller(length, EVENT_LIMIT / 2);

		event_add(event, 0, bytes, part);
		event_publish(event);
		bytes += part;
		length -= part;
	}
}

static void send_string(const char *string)
{
	send_text(string, strlen(string));
}

static void send_frame(const struct walk *walk)
{
	char name_bytes[FRAME_NAME_SIZE], line_bytes[6 * FRAME_NAME_SIZE + 8];
	struct text name = TEXT_OVER(name_bytes), line = TEXT_OVER(line_bytes);

	walk_print(&name, walk->position);
	if (trace_board->wants_records) {
		text_string(&line, walk->depth ? "," : "");
		json_bytes(&line, name.bytes, name.length);
	} else {
		text_format(&line, " > %s\n", name.bytes);
	}
	send_text(line.bytes, line.length);
}

__attribute__((noinline)) static void send_stack(const struct call *call)
{
	struct walk walk;

	send_string(trace_board->wants_records ? ",\"stack\":[" : "");
	for (walk_start(&walk, call); walk.status == WALK_FRAME && walk.depth < SHOWN_FRAMES; walk_next(&walk))
		send_frame(&walk);
	if (trace_board->wants_records)
		send_string(walk.status == WALK_DONE ? "]" : "],\"stack_cut\":true");
	else if (walk.status != WALK_DONE)
		send_string(" > ...\n");
}

/* The reader adds the result, and closes the object. */
static void send_open_record(const struct text *record)
{
	send_text(record->bytes, record->length - strlen("}\n"));
}

static void send_entry(const struct call *call)
{
	struct event *event = event_begin(EVENT_ENTER, call->number);

	if (!event)
		return;
	event->call = call->id;
	event->in_vdso = vdso_stub_at(call->site);
	event_add(event, 0, call->arguments, sizeof call->arguments);
	capture_arguments(event, call->arguments, ON_ENTRY);
	event_publish(event);
}

static void send_result(enum call_id call, const uint64_t *arguments, struct outcome outcome)
{
	struct event *event = outcome.kind == OUTCOME_KILL ? NULL : event_begin(EVENT_RETURN, outcome.value);

	if (!event)
		return;
	event->call = call;
	if (outcome.kind == OUTCOME_RESTART)
		event->kind = call == CALL_rt_sigreturn ? EVENT_NO_RETURN : EVENT_RESTART;
	else if (!raw_failed(outcome.value))
		capture_arguments(event, arguments, ON_SUCCESS);
	event_publish(event);
}

static bool writes_output(const struct call *call)
{
	return (call->id == CALL_write || call->id == CALL_writev) && (uint32_t)call->arguments[0] - 1 < 2;
}

static struct outcome around(struct call *call)
{
	uint64_t arguments[CALL_ARGUMENTS];

	if (!channel_open())
		return dispatch_after(ADDON_trace, call);
	/* On its way the call may be pointed at copies that do not last. */
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		arguments[i] = call->arguments[i];
	if (trace_board->keeps_step && writes_output(call))
		channel_catch_up();
	if (trace_board->wants_records)
		report_print_record(call, send_open_record);
	if (trace_board->wants_stacks)
		send_stack(call);
	send_entry(call);

	struct outcome outcome = dispatch_after(ADDON_trace, call);

	send_result(call->id, arguments, outcome);
	return outcome;
}

/* No policy judges the first exec, so it has no record. */
static void send_first_exec(const struct start_stack *stack)
{
	struct call call = {
	        .id = CALL_execve,
	        .number = __NR_execve,
	        .arguments = {*start_stack_auxiliary(stack, AT_EXECFN), (uintptr_t)stack->argv, (uintptr_t)stack->envp},
	};

	if (trace_wants(call.id) && !trace_board->wants_records) {
		send_entry(&call);
		send_result(call.id, call.arguments, returning(0));
	}
}

static void start(const struct start_stack *stack)
{
	channel_start();
	send_value(EVENT_EXEC, 0);
	if (sandbox.is_first)
		send_first_exec(stack);
}

static void send_signal(const siginfo_t *info)
{
	struct event *event = event_begin(EVENT_SIGNAL, info->si_signo);

	if (event) {
		event_add(event, 0, info, sizeof *info);
		event_publish(event);
	}
}

static void send_exit(const struct call *call)
{
	send_value(call->id == CALL_exit ? EVENT_THREAD_EXIT : EVENT_PROCESS_EXIT, (uint8_t)call->arguments[0]);
}

/* The child of a fork has a copy of its parent's state, but needs a separate channel. */
static void forked(bool in_child, uint64_t flags UNUSED)
{
	if (in_child)
		*thread_channel() = NULL;
}

const struct addon trace_addon = {
        .start = start,
        .wants = trace_wants,
        .around = around,
        .forked = forked,
        .exit = send_exit,
        .deliver = send_signal,
};
