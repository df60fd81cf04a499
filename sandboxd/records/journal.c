/* A record as a datagram of the journal's native protocol. */
#include "policy/core/eval/refusal.h"
#include "policy/describe/verdict.h"
#include "sandboxd/records/record.h"

#include <string.h>

#define VALUE_LIMIT 8192
#define DATAGRAM_LIMIT (128 << 10) /* well within a socket's usual buffer */

/* NAME=VALUE, unless the value has several lines: then its length goes before it, so that it can forge no field. */
static void put_field(struct text *text, const char *name, struct text *piece, size_t limit)
{
	uint64_t length = smaller(piece->length, limit);

	text_string(text, name);
	if (memchr(piece->bytes, '\n', length)) {
		text_char(text, '\n');
		for (unsigned shift = 0; shift < 64; shift += 8)
			text_char(text, (char)(length >> shift));
	} else {
		text_char(text, '=');
	}
	text_bytes(text, piece->bytes, length);
	text_char(text, '\n');
	*piece = text_over(piece->bytes, piece->size);
}

/* The line of JSON is whole, or left out. */
static void put_json(struct text *text, struct record *record)
{
	size_t start = text->length;

	text_string(text, "DETOX_RECORD=");
	record_print_json(text, record);
	if (text->length > DATAGRAM_LIMIT)
		text->length = start;
}

void record_print_journal(struct text *text, struct record *record)
{
	struct text *piece = &record->piece;

	text_format(text, "PRIORITY=%d\nSYSLOG_IDENTIFIER=detox\n", verdict_is_refusal(record->verdict) ? 4 : 6);
	if (record->is_audited)
		text_string(text, "DETOX_AUDIT=1\n");
	if (record->dropped || record->lost)
		text_format(text, "DETOX_DROPPED=%lu\n", (uint64_t)record->dropped + record->lost);
	record_print_prose(piece, record);
	put_field(text, "MESSAGE", piece, smaller(piece->length - 1, VALUE_LIMIT));
	text_string(piece, record->source.program);
	put_field(text, "DETOX_PROGRAM", piece, VALUE_LIMIT);
	record_print_call_name(piece, record->call);
	put_field(text, "DETOX_CALL", piece, VALUE_LIMIT);
	record_print_action(piece, record->verdict);
	put_field(text, "DETOX_VERDICT", piece, VALUE_LIMIT);
	policy_print_rule(piece, record->settings->policy, record->verdict);
	put_field(text, "DETOX_RULE", piece, VALUE_LIMIT);
	text_string(piece, record->source.site);
	put_field(text, "DETOX_SITE", piece, VALUE_LIMIT);
	text_string(piece, record->source.caller);
	put_field(text, "DETOX_CALLER", piece, VALUE_LIMIT);
	text_string(piece, record->request->address.known.host);
	if (piece->length)
		put_field(text, "DETOX_HOST", piece, VALUE_LIMIT);
	record_print_suggestion(piece, record);
	put_field(text, "DETOX_SUGGEST", piece, VALUE_LIMIT);
	put_json(text, record);
}
