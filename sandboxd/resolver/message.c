#include "sandboxd/resolver/message.h"

#include "policy/tools/compile/hosts.h"

#include <resolv.h>

static uint16_t word_at(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

uint16_t message_word(struct message message, size_t index)
{
	return word_at(message.start + index * NS_INT16SZ);
}

const uint8_t *message_name(struct message message, const uint8_t *at, char name[HOST_NAME_SIZE])
{
	char text[NS_MAXDNAME];
	int size = at < message.end ? dn_expand(message.start, message.end, at, text, sizeof text) : -1;

	if (size < 0)
		return NULL;
	/* A dot or a NUL within a label comes with a backslash, which no host name has. */
	if (host_name_normalize(text, false))
		*text = '\0';
	memcpy(name, text, strlen(text) + 1);
	return at + size;
}

static bool read_entry(struct message message, const uint8_t *at, struct entry *entry, ptrdiff_t fixed_size)
{
	at = message_name(message, at, entry->name);
	if (!at || message.end - at < fixed_size)
		return false;
	entry->type = word_at(at);
	entry->class = word_at(at + NS_INT16SZ);
	entry->data = entry->end = at + fixed_size;
	return true;
}

bool message_question(struct message message, struct entry *question)
{
	if (message.end - message.start < NS_HFIXEDSZ || message_word(message, HEADER_QUESTIONS) != 1 ||
	    !read_entry(message, message.start + NS_HFIXEDSZ, question, NS_QFIXEDSZ))
		return false;

	const uint8_t *label = message.start + NS_HFIXEDSZ;

	while (*label && !(*label & NS_CMPRSFLGS))
		label += *label + 1;
	return !*label;
}

bool message_record(struct message message, const uint8_t *at, struct entry *record)
{
	if (!read_entry(message, at, record, NS_RRFIXEDSZ))
		return false;

	uint16_t size = word_at(record->data - NS_INT16SZ);

	if (message.end - record->data < size)
		return false;
	record->end = record->data + size;
	return true;
}
