#include "sandboxd/cli/output.h"

#include "policy/describe/families.h"
#include "sandboxd/cli/command.h"

#include <stdio.h>
#include <stdlib.h>

/* The length of a well-formed UTF-8 sequence of several bytes, or 0. */
static size_t sequence_length(const uint8_t *at)
{
	size_t length = at[0] >= 0xf5 ? 0 : at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : at[0] >= 0xc2 ? 2 : 0;
	uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
		if (at[i] < low || at[i] > high)
			return 0;
	return length;
}

void print_json_string(const char *string)
{
	putchar('"');
	for (const uint8_t *at = (const uint8_t *)string; *at; at += larger(sequence_length(at), 1))
		if (sequence_length(at))
			fwrite(at, 1, sequence_length(at), stdout);
		else if (*at < ' ' || *at > '~')
			printf("\\u%04x", *at);
		else
			printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	putchar('"');
}

void print_whole(printer *print, const void *item, bool as_json)
{
	for (size_t size = 4096;; size *= 4) {
		char *buffer = malloc(size);

		if (!buffer) {
			fputs("detox: out of memory\n", stderr);
			exit(EXIT_FINDINGS);
		}
		struct text text = text_over(buffer, size);
		print(&text, item);
		if (!text.cut && as_json)
			print_json_string(buffer);
		else if (!text.cut)
			fputs(buffer, stdout);
		free(buffer);
		if (!text.cut)
			return;
	}
}

void print_action(struct text *text, struct verdict verdict)
{
	if (verdict.action == ACTION_ERRNO) {
		text_string(text, "errno(");
		family_print(text, FAMILY_ERRNO, -verdict.result);
		text_char(text, ')');
	} else if (verdict.action == ACTION_RETURN) {
		text_format(text, "return(%ld)", verdict.result);
	} else {
		text_string(text, verdict.action == ACTION_ALLOW ? "allow"
		                  : verdict.action == ACTION_LOG ? "log"
		                                                 : "deny");
	}
}

void explain_verdict(struct explanation *words, const struct policy_image *image, struct verdict verdict)
{
	struct text action = TEXT_OVER(words->action), rule = TEXT_OVER(words->rule), reason = TEXT_OVER(words->reason);

	if (verdict.action == ACTION_HANDLER)
		text_string(&action, policy_handler_text(image, verdict));
	else
		print_action(&action, verdict);
	policy_print_rule(&rule, image, verdict);
	policy_print_reason(&reason, image, verdict);
}

void print_explanation_members(const struct explanation *words)
{
	fputs("\"action\": ", stdout);
	print_json_string(words->action);
	fputs(", \"rule\": ", stdout);
	print_json_string(words->rule);
	fputs(", \"reason\": ", stdout);
	print_json_string(words->reason);
}
