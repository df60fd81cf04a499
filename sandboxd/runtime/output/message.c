#include "sandboxd/runtime/output/message.h"

#include "base/raw.h"
#include "sandboxd/abi/settings.h"
#include "sandboxd/runtime/output/streams.h"

#include <errno.h>
#include <linux/limits.h>

#define MESSAGE_SIZE (2 * PATH_MAX)

__attribute__((noinline)) void report_message(const char *format, ...)
{
	char buffer[MESSAGE_SIZE];
	/* The newline always fits. */
	struct text text = text_over(buffer, sizeof buffer - 1);
	va_list arguments;

	text_string(&text, "detox: ");
	va_start(arguments, format);
	text_vformat(&text, format, arguments);
	va_end(arguments);
	buffer[text.length++] = '\n';
	output_message(&text, WAIT_BRIEFLY);
}

void sandbox_fail(const char *what, long error)
{
	if (error == -ENOMEM)
		report_message("%s: out of memory (see RLIMIT_AS and RLIMIT_DATA)", what);
	else if (error == -EMFILE)
		report_message("%s: too many open files (see RLIMIT_NOFILE)", what);
	else
		report_message("%s: errno %ld", what, -error);
	for (;;)
		RAW(exit_group, EXIT_SANDBOX_FAILED);
}
