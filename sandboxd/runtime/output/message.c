#include "sandboxd/runtime/output/message.h"

#include "base/raw.h"
#include "sandboxd/abi/record_claim.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/streams.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>

#define MESSAGE_SIZE (2 * PATH_MAX)
#define PREFIX "detox: "

/* It waits for no reply: that would take a temporary descriptor, and a message may be given under any lock. */
__attribute__((noinline)) static void tell_supervisor(const char *message, size_t length)
{
	_Alignas(16) char memory[MESSAGE_SIZE + 256];
	struct packet packet;

	packet_start(&packet, memory, sizeof memory, REQUEST_MESSAGE);
	packet_add(&packet, PART_REPORT, REPORT_MESSAGE, message, length + 1);
	(void)!channel_tell(&packet);
}

__attribute__((noinline)) void report_message(const char *format, ...)
{
	char buffer[MESSAGE_SIZE];
	/* The newline always fits. */
	struct text text = text_over(buffer, sizeof buffer - 1);
	va_list arguments;

	text_string(&text, PREFIX);
	va_start(arguments, format);
	text_vformat(&text, format, arguments);
	va_end(arguments);
	buffer[text.length++] = '\n';
	if (output_stderr(&text, WAIT_BRIEFLY) == 0)
		return;
	if (sandbox.settings->is_supervised) {
		buffer[--text.length] = '\0';
		tell_supervisor(buffer + strlen(PREFIX), text.length - strlen(PREFIX));
	} else {
		output_syslog(&text);
	}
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
