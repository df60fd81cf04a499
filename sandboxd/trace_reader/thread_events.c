/*
 * Pairs a thread's entries with their results, and works out when and how it ends. A process that is killed says
 * nothing, so that is learnt from what its parent is told.
 */
#include "sandboxd/launch/launch.h"
#include "sandboxd/trace_reader/reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static void leave(const struct reader *reader, struct traced_thread *task, enum event_kind how,
                  const struct event *result)
{
	if (!task->call.entry)
		return;
	task->call.result = result;
	reader->format->leave(task, how);
	task->call.entry = task->call.result = NULL;
	task->text_length = 0;
}

void task_end(struct reader *reader, struct traced_thread *task, int status)
{
	if (task->has_ended)
		return;
	leave(reader, task, EVENT_NO_RETURN, NULL);
	if (status != STATUS_UNKNOWN && reader->format->end)
		reader->format->end(task, status);
	task->has_ended = true;
}

void process_end(struct reader *reader, int32_t pid, int status)
{
	for (struct traced_thread *task = reader->tasks; task; task = task->next)
		if (task->pid == pid)
			task_end(reader, task, status);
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

static void add_text(struct traced_thread *task, const struct piece *piece)
{
	if (!piece || !piece->length)
		return;
	if (task->text_length + piece->length > task->text_size) {
		task->text_size = 2 * (task->text_length + piece->length);
		task->text = realloc(task->text, task->text_size);
		if (!task->text)
			launch_fail("cannot hold a record");
	}
	memcpy(task->text + task->text_length, piece->bytes, piece->length);
	task->text_length += piece->length;
}

static void enter(struct reader *reader, struct traced_thread *task)
{
	struct event *entry = task->spare;
	const struct piece *arguments = event_piece(entry, 0);

	if (entry->call >= CALL_COUNT || !arguments || arguments->length < CALL_ARGUMENTS * sizeof(uint64_t)) {
		reader->is_damaged = true;
		return;
	}
	leave(reader, task, EVENT_NO_RETURN, NULL);
	task->spare = task->kept;
	task->kept = entry;
	task->call.entry = entry;
	task->call.arguments = (const uint64_t *)arguments->bytes;
	act_fill(&task->call.act, entry->call, task->call.arguments);
	if (reader->format->enter)
		reader->format->enter(task);
}

static void take_signal(struct reader *reader, const struct traced_thread *task, const struct piece *info)
{
	learn_from_info(reader, task, info);
	if (info && info->length >= sizeof(siginfo_t) && reader->format->signal)
		reader->format->signal(task, (const siginfo_t *)info->bytes);
}

/* The new program has a channel of its own, and the exec has ended every thread of the old one. */
static void finish_exec(struct reader *reader, const struct traced_thread *successor)
{
	for (struct traced_thread *task = reader->tasks; task; task = task->next) {
		if (task == successor || task->pid != successor->pid || task->has_ended)
			continue;
		if (task->call.entry && task->call.act.operation == OP_execve)
			leave(reader, task, EVENT_RETURN, successor->spare);
		task_end(reader, task, STATUS_UNKNOWN);
	}
}

/* Other threads run on for a moment, so they end only once the process is known to be gone. */
static void exit_process(struct reader *reader, struct traced_thread *exiting, int status)
{
	bool is_alone = true;

	leave(reader, exiting, EVENT_NO_RETURN, NULL);
	for (struct traced_thread *task = reader->tasks; task; task = task->next) {
		if (task->pid == exiting->pid && !task->has_ended) {
			task->last_status = status;
			is_alone &= task == exiting;
		}
	}
	if (is_alone)
		task_end(reader, exiting, status);
}

void task_take(struct reader *reader, struct traced_thread *task)
{
	const struct event *event = task->spare;

	if (!task->pid) {
		task->pid = task->channel->pid;
		task->tid = task->channel->tid;
		task->is_nested = task->channel->is_nested;
	}
	switch (event->kind) {
	case EVENT_TEXT:
		add_text(task, event_piece(event, 0));
		break;
	case EVENT_ENTER:
		enter(reader, task);
		break;
	case EVENT_RETURN:
		learn_from_wait(reader, task, event);
		leave(reader, task, EVENT_RETURN, event);
		break;
	case EVENT_RESTART:
	case EVENT_NO_RETURN:
		leave(reader, task, event->kind, event);
		break;
	case EVENT_SIGNAL:
		take_signal(reader, task, event_piece(event, 0));
		break;
	case EVENT_EXEC:
		finish_exec(reader, task);
		break;
	case EVENT_THREAD_EXIT:
		task_end(reader, task, W_EXITCODE((uint8_t)event->value, 0));
		break;
	case EVENT_PROCESS_EXIT:
		exit_process(reader, task, W_EXITCODE((uint8_t)event->value, 0));
		break;
	default:
		reader->is_damaged = true;
	}
}
