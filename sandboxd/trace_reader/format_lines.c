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
static size_t start_line(struct text *text, const struct traced_thread *thread)
{
	if (open_line)
		text_string(text, " <unfinished ...>\n");
	open_line = NULL;

	size_t start = text->length;

	first_tid = first_tid ? first_tid : thread->tid;
	has_seen_others |= thread->tid != first_tid;
	if (owner_style == OWNER_COLUMN) {
		text_decimal(text, thread->tid);
		pad(text, text->length - start, 5);
		text_char(text, ' ');
	} else if (owner_style == OWNER_BRACKET && has_seen_others) {
		text_format(text, "[pid %5d] ", thread->tid);
	}
	return start;
}

static void enter(struct traced_thread *thread)
{
	struct text *text = output_text();
	size_t start = start_line(text, thread);

	thread->is_printed_whole = traced_call_print_entry(text, &thread->call);
	open_line = thread;
	open_width = text->length - start;
}

static void leave(struct traced_thread *thread, enum event_kind how)
{
	struct text *text = output_text();
	size_t start = text->length - open_width; /* may wrap around, as part of the line may have been written */

	if (open_line != thread) {
		start = start_line(text, thread);
		text_format(text, "<... %s resumed>", call_spelling(thread->call.entry->call)->name);
	}
	open_line = NULL;
	if (!thread->is_printed_whole && how == EVENT_NO_RETURN)
		text_string(text, " <unfinished ...>");
	else if (!thread->is_printed_whole)
		traced_call_print_rest(text, &thread->call);
	text_char(text, ')');
	pad(text, text->length - start, RESULT_COLUMN);
	text_bytes(text, " = ", 3);
	if (how == EVENT_RETURN)
		traced_call_print_result(text, &thread->call);
	else
		text_string(text, how == EVENT_RESTART ? "? ERESTARTSYS (To be restarted if SA_RESTART is set)" : "?");
	if (thread->call.entry->in_vdso)
		text_string(text, " (vDSO)");
	text_char(text, '\n');
	output_bytes(thread->text, thread->text_length);
}

static void show_signal(const struct traced_thread *thread, const siginfo_t *info)
{
	struct text *text = output_text();

	start_line(text, thread);
	text_string(text, "--- ");
	print_signal(text, info->si_signo);
	text_char(text, ' ');
	print_signal_info(text, info);
	text_string(text, " ---\n");
}

static void end(const struct traced_thread *thread, int status)
{
	struct text *text = output_text();

	start_line(text, thread);
	if (WIFEXITED(status)) {
		text_format(text, "+++ exited with %d +++\n", WEXITSTATUS(status));
	} else {
		text_string(text, "+++ killed by ");
		print_signal(text, WTERMSIG(status));
		text_string(text, WCOREDUMP(status) ? " (core dumped) +++\n" : " +++\n");
	}
}

const struct format format_lines = {enter, leave, show_signal, end, NULL};
