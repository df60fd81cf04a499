/*
 * Pairs a thread's entries with their results, and works out when and how it ends. A process that is killed
 * writes no event, so its end is learnt from its parent's wait call or SIGCHLD.
 */
#include "sandboxd/launch/launch.h"
#include "sandboxd/trace_reader/reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static void leave(const struct reader *reader, struct traced_thread *thread, enum event_kind how,
                  const struct event *result)
{
	if (!thread->call.entry)
		return;
	thread->call.result = result;
	reader->format->leave(thread, how);
	thread->call.entry = thread->call.result = NULL;
	thread->text_length = 0;
}

void traced_thread_end(struct reader *reader, struct traced_thread *thread, int status)
{
	if (thread->has_ended)
		return;
	leave(reader, thread, EVENT_NO_RETURN, NULL);
	if (status != STATUS_UNKNOWN && reader->format->end)
		reader->format->end(thread, status);
	thread->has_ended = true;
}

void process_end(struct reader *reader, int32_t pid, int status)
{
	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next)
		if (thread->pid == pid)
			traced_thread_end(reader, thread, status);
}

static void learn_from_info(struct reader *reader, const struct traced_thread *parent, const struct piece *piece)
{
	const siginfo_t *info = piece && piece->length >= sizeof *info ? (const siginfo_t *)piece->bytes : NULL;

	if (!info || info->si_signo != SIGCHLD || parent->is_nested || info->si_pid <= 0 || info->si_pid == parent->pid)
		return;
	if (info->si_code == CLD_EXITED)
		process_end(reader, info->si_pid, W_EXITCODE(info->si_status, 0));
	else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
		process_end(reader, info->si_pid, info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0));
}

static void learn_from_wait(struct reader *reader, const struct traced_thread *parent, const struct event *result)
{
	enum call_id call = parent->call.entry ? parent->call.entry->call : CALL_UNKNOWN;

	if (call == CALL_waitid)
		learn_from_info(reader, parent, event_piece(result, parent->call.arguments[2]));
	if (call != CALL_wait4 || parent->is_nested || result->value <= 0 || result->value == parent->pid)
		return;

	const struct piece *piece = event_piece(result, parent->call.arguments[1]);
	const int *status = piece && piece->length >= sizeof *status ? (const int *)piece->bytes : NULL;

	if (status && (WIFEXITED(*status) || WIFSIGNALED(*status)))
		process_end(reader, (int32_t)result->value, *status);
}

static void add_text(struct traced_thread *thread, const struct piece *piece)
{
	if (!piece || !piece->length)
		return;
	if (thread->text_length + piece->length > thread->text_size) {
		thread->text_size = 2 * (thread->text_length + piece->length);
		thread->text = realloc(thread->text, thread->text_size);
		if (!thread->text)
			launch_fail("cannot hold a record");
	}
	memcpy(thread->text + thread->text_length, piece->bytes, piece->length);
	thread->text_length += piece->length;
}

static void enter(struct reader *reader, struct traced_thread *thread)
{
	struct event *entry = thread->spare;
	const struct piece *arguments = event_piece(entry, 0);

	if (entry->call >= CALL_COUNT || !arguments || arguments->length < CALL_ARGUMENTS * sizeof(uint64_t)) {
		reader->is_damaged = true;
		return;
	}
	leave(reader, thread, EVENT_NO_RETURN, NULL);
	thread->spare = thread->kept;
	thread->kept = entry;
	thread->call.entry = entry;
	thread->call.arguments = (const uint64_t *)arguments->bytes;
	act_fill(&thread->call.act, entry->call, thread->call.arguments);
	if (reader->format->enter)
		reader->format->enter(thread);
}

static void take_signal(struct reader *reader, const struct traced_thread *thread, const struct piece *info)
{
	learn_from_info(reader, thread, info);
	if (info && info->length >= sizeof(siginfo_t) && reader->format->signal)
		reader->format->signal(thread, (const siginfo_t *)info->bytes);
}

/* The new program has a new channel, and the exec has ended every thread of the old one. */
static void finish_exec(struct reader *reader, const struct traced_thread *successor)
{
	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next) {
		if (thread == successor || thread->pid != successor->pid || thread->has_ended)
			continue;
		if (thread->call.entry && thread->call.act.operation == OP_execve)
			leave(reader, thread, EVENT_RETURN, successor->spare);
		traced_thread_end(reader, thread, STATUS_UNKNOWN);
	}
}

/* Other threads run on for a moment, so they end only once the process is known to be gone. */
static void exit_process(struct reader *reader, struct traced_thread *exiting, int status)
{
	bool is_alone = true;

	leave(reader, exiting, EVENT_NO_RETURN, NULL);
	for (struct traced_thread *thread = reader->threads; thread; thread = thread->next) {
		if (thread->pid == exiting->pid && !thread->has_ended) {
			thread->last_status = status;
			is_alone &= thread == exiting;
		}
	}
	if (is_alone)
		traced_thread_end(reader, exiting, status);
}

void traced_thread_take(struct reader *reader, struct traced_thread *thread)
{
	const struct event *event = thread->spare;

	if (!thread->pid) {
		thread->pid = thread->channel->pid;
		thread->tid = thread->channel->tid;
		thread->is_nested = thread->channel->is_nested;
	}
	switch (event->kind) {
	case EVENT_TEXT:
		add_text(thread, event_piece(event, 0));
		break;
	case EVENT_ENTER:
		enter(reader, thread);
		break;
	case EVENT_RETURN:
		learn_from_wait(reader, thread, event);
		leave(reader, thread, EVENT_RETURN, event);
		break;
	case EVENT_RESTART:
	case EVENT_NO_RETURN:
		leave(reader, thread, event->kind, event);
		break;
	case EVENT_SIGNAL:
		take_signal(reader, thread, event_piece(event, 0));
		break;
	case EVENT_EXEC:
		finish_exec(reader, thread);
		break;
	case EVENT_THREAD_EXIT:
		traced_thread_end(reader, thread, W_EXITCODE((uint8_t)event->value, 0));
		break;
	case EVENT_PROCESS_EXIT:
		exit_process(reader, thread, W_EXITCODE((uint8_t)event->value, 0));
		break;
	default:
		reader->is_damaged = true;
	}
}
