/* strace's format. A call's line stays open until it returns, or until another thread needs a line. */
#include "sandboxd/trace_reader/output.h"
#include "sandboxd/trace_reader/printers.h"
#include "sandboxd/trace_reader/traced_thread.h"

#include <sys/wait.h>

#define RESULT_COLUMN 39

static enum owner_style owner_style;
static int32_t first_tid;
static bool has_seen_others;
static const struct traced_thread *open_line;
static size_t open_width;

void lines_show_owner(enum owner_style style)
{
	owner_style = style;
}

static void pad(struct text *text, size_t width, size_t wanted)
{
	static const char spaces[] = "                                        ";

	if (width < wanted)
		text_bytes(text, spaces, wanted - width);
}

/* Returns where in the text the line starts. */
static size_t start_line(struct text *text, const struct traced_thread *task)
{
	if (open_line)
		text_string(text, " <unfinished ...>\n");
	open_line = NULL;

	size_t start = text->length;

	first_tid = first_tid ? first_tid : task->tid;
	has_seen_others |= task->tid != first_tid;
	if (owner_style == OWNER_COLUMN) {
		text_decimal(text, task->tid);
		pad(text, text->length - start, 5);
		text_char(text, ' ');
	} else if (owner_style == OWNER_BRACKET && has_seen_others) {
		text_format(text, "[pid %5d] ", task->tid);
	}
	return start;
}

static void enter(struct traced_thread *task)
{
	struct text *text = output_text();
	size_t start = start_line(text, task);

	task->is_printed_whole = seen_print_entry(text, &task->call);
	open_line = task;
	open_width = text->length - start;
}

static void leave(struct traced_thread *task, enum event_kind how)
{
	struct text *text = output_text();
	size_t start = text->length - open_width; /* may wrap around, as part of the line may have been written */

	if (open_line != task) {
		start = start_line(text, task);
		text_format(text, "<... %s resumed>", call_spelling(task->call.entry->call)->name);
	}
	open_line = NULL;
	if (!task->is_printed_whole && how == EVENT_NO_RETURN)
		text_string(text, " <unfinished ...>");
	else if (!task->is_printed_whole)
		seen_print_rest(text, &task->call);
	text_char(text, ')');
	pad(text, text->length - start, RESULT_COLUMN);
	text_bytes(text, " = ", 3);
	if (how == EVENT_RETURN)
		seen_print_result(text, &task->call);
	else
		text_string(text, how == EVENT_RESTART ? "? ERESTARTSYS (To be restarted if SA_RESTART is set)" : "?");
	if (task->call.entry->in_vdso)
		text_string(text, " (vDSO)");
	text_char(text, '\n');
	output_bytes(task->text, task->text_length);
}

static void show_signal(const struct traced_thread *task, const siginfo_t *info)
{
	struct text *text = output_text();

	start_line(text, task);
	text_string(text, "--- ");
	print_signal(text, info->si_signo);
	text_char(text, ' ');
	print_signal_info(text, info);
	text_string(text, " ---\n");
}

static void end(const struct traced_thread *task, int status)
{
	struct text *text = output_text();

	start_line(text, task);
	if (WIFEXITED(status)) {
		text_format(text, "+++ exited with %d +++\n", WEXITSTATUS(status));
	} else {
		text_string(text, "+++ killed by ");
		print_signal(text, WTERMSIG(status));
		text_string(text, WCOREDUMP(status) ? " (core dumped) +++\n" : " +++\n");
	}
}

const struct format format_lines = {enter, leave, show_signal, end, NULL};
