#include "sandboxd/resolver/query.h"

#include "sandboxd/resolver/names.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>

#define CHAIN_LIMIT 16 /* CNAMEs in a row */

static struct message message_of(const struct packet_copy *packet)
{
	return (struct message){packet->bytes, packet->bytes + packet->size};
}

static void put_word(struct packet_copy *packet, uint16_t word)
{
	packet->bytes[packet->size++] = word >> 8;
	packet->bytes[packet->size++] = word & UINT8_MAX;
}

static void put_header(struct packet_copy *packet, uint16_t id, uint16_t flags, bool has_question)
{
	packet->size = 0;
	put_word(packet, id);
	put_word(packet, flags);
	put_word(packet, has_question);
	while (packet->size < NS_HFIXEDSZ)
		put_word(packet, 0);
}

static enum fate reply(struct query *query, ns_rcode code)
{
	struct message asked = message_of(&query->asked);
	struct entry question;
	bool has_question = message_question(asked, &question);
	uint16_t kept = message_word(asked, HEADER_FLAGS) & (DNS_OPCODE | DNS_WANTS_RECURSION);

	put_header(&query->passed, message_word(asked, HEADER_ID), DNS_IS_RESPONSE | DNS_HAS_RECURSION | kept | code,
	           has_question);
	if (has_question) {
		query->passed.size = question.end - asked.start;
		memcpy(query->passed.bytes + NS_HFIXEDSZ, asked.start + NS_HFIXEDSZ, query->passed.size - NS_HFIXEDSZ);
	}
	return FATE_REPLY;
}

enum fate query_fail(struct query *query)
{
	return reply(query, ns_r_servfail);
}

/* Nothing of the program's packet is copied: its ID, flags, capitals and further records could all carry data out. */
static enum fate ask_anew(struct query *query, const struct entry *question)
{
	struct packet_copy *passed = &query->passed;

	put_header(passed, (uint16_t)arc4random(), DNS_WANTS_RECURSION, true);

	int size = dn_comp(question->name, passed->bytes + passed->size, NS_MAXCDNAME, NULL, NULL);

	if (size < 0)
		return query_fail(query);
	passed->size += size;
	put_word(passed, question->type);
	put_word(passed, ns_c_in);
	return FATE_PASS_ON;
}

static bool wants_address(const struct entry *question)
{
	return *question->name && question->class == ns_c_in &&
	       (question->type == ns_t_a || question->type == ns_t_aaaa);
}

enum fate query_judge(struct resolver *resolver, struct query *query)
{
	struct message asked = message_of(&query->asked);
	struct entry question;

	if (query->asked.size < NS_HFIXEDSZ || message_word(asked, HEADER_FLAGS) & DNS_IS_RESPONSE)
		return FATE_DROP;

	bool has_question = message_question(asked, &question);
	bool may_be_asked = has_question && *question.name && name_may_be_asked(resolver, question.name);

	if (!query->is_permitted && !may_be_asked && has_question && wants_address(&question))
		note_refusal(resolver, question.name, query->port);
	if (query->passes_all) {
		query->passed = query->asked;
		return FATE_PASS_ON;
	}
	if (message_word(asked, HEADER_FLAGS) & DNS_OPCODE)
		return reply(query, ns_r_notimpl);
	if (!may_be_asked)
		return reply(query, has_question ? ns_r_nxdomain : ns_r_formerr);
	return wants_address(&question) ? ask_anew(query, &question) : reply(query, ns_r_noerror);
}

/*
 * Notes the addresses that the answer gives for `owner`, and replaces that by its CNAME, or by "" if it has none.
 * Records of any other name are passed over.
 */
static bool follow(struct resolver *resolver, struct message answer, const struct entry *question,
                   char owner[HOST_NAME_SIZE])
{
	size_t ip_size = question->type == ns_t_a ? NS_INADDRSZ : NS_IN6ADDRSZ;
	struct entry record = {.end = question->end};
	char target[HOST_NAME_SIZE] = "";
	bool is_noted = true;

	for (unsigned left = message_word(answer, HEADER_ANSWERS); left && message_record(answer, record.end, &record);
	     left--) {
		uint8_t ip[NS_IN6ADDRSZ] = {[10] = 0xff, 0xff};

		if (record.class != ns_c_in || strcmp(record.name, owner) != 0)
			continue;
		if (record.type == ns_t_cname && message_name(answer, record.data, target) != record.end)
			*target = '\0';
		if (record.type == question->type && (size_t)(record.end - record.data) == ip_size) {
			memcpy(ip + sizeof ip - ip_size, record.data, ip_size);
			is_noted &= note_answer(resolver, question->name, ip);
		}
	}
	memcpy(owner, target, sizeof target);
	return is_noted;
}

static bool note_addresses(struct resolver *resolver, struct message answer, const struct entry *question)
{
	char owner[HOST_NAME_SIZE];

	memcpy(owner, question->name, sizeof owner);
	for (unsigned step = 0; *owner && step <= CHAIN_LIMIT; step++) {
		if (step)
			note_alias(resolver, question->name, owner);
		if (!follow(resolver, answer, question, owner))
			return false;
	}
	return true;
}

enum fate query_take_answer(struct resolver *resolver, struct query *query, uint8_t *bytes, size_t size)
{
	struct message answer = {bytes, bytes + size}, passed = message_of(&query->passed);
	struct entry asked, answered;

	if (size < NS_HFIXEDSZ || message_word(answer, HEADER_ID) != message_word(passed, HEADER_ID) ||
	    !(message_word(answer, HEADER_FLAGS) & DNS_IS_RESPONSE))
		return FATE_DROP;

	bool is_error = message_word(answer, HEADER_FLAGS) & DNS_CODE;
	bool fits = message_question(passed, &asked) && message_question(answer, &answered) && wants_address(&asked) &&
	            strcmp(asked.name, answered.name) == 0 && asked.type == answered.type &&
	            asked.class == answered.class;

	if (fits && !is_error && !note_addresses(resolver, answer, &answered))
		return query_fail(query);
	if (query->passes_all)
		return FATE_PASS_ON;
	/* Some servers refuse a query without repeating its question. */
	if (!fits)
		return is_error && !message_word(answer, HEADER_QUESTIONS) ? query_fail(query) : FATE_DROP;
	/* The two questions differ at most in their capitals, which some programs check. */
	memcpy(bytes, query->asked.bytes, NS_INT16SZ);
	memcpy(bytes + NS_HFIXEDSZ, query->asked.bytes + NS_HFIXEDSZ, answered.end - bytes - NS_HFIXEDSZ);
	return FATE_PASS_ON;
}
