/*
 * Whatever a query and its answer hold, the resolver reads nothing outside them, passes on nothing but a fresh question
 * for a name that may be asked, and notes no address for any other.
 *
 * An input is a byte of options, a byte that gives the query's size, the query, and the answer. Options can have the
 * query replaced by a sound one, and the answer begin as a sound one, since chance would rarely find either.
 *
 * Longest input: 600
 */
#include "policy/tools/compile/compiler.h"
#include "sandboxd/resolver/names.h"
#include "sandboxd/resolver/query.h"

#include <resolv.h>
#include <stdlib.h>
#include <string.h>

enum {
	PASSES_ALL = 1,
	SOUND_QUERY = 2,
	SOUND_ANSWER = 4,
	WANTS_IPV6 = 8,
	FIRST_NAME = 16,
};

static const char policy[] = "mode:whitelist\n"
                             "connect(*, host(\"no.w.test\")):deny\n"
                             "connect(*, host(any(\"a.test\", \"*.w.test\", \"b\"))):allow\n";
static const char *const names[] = {"a.test", "X.w.test", "no.w.test", "b.s.test", "c.s.test", "c.test"};

static struct host_table table;
static struct resolver resolver = {.table = &table, .search = {"s.test"}, .search_count = 1};

static void must(bool holds)
{
	if (!holds)
		abort();
}

static void reset(void)
{
	static struct policy_input input = {.file = "hosts.pol"};
	static struct compiler *compiler;

	if (!compiler) {
		compiler = compile_bytes(&input, 0, policy, strlen(policy));
		resolver.policy = compiler->image;
		must(resolver.policy && names_start(&resolver));
	}
	table.entry_count = table.refusal_count = resolver.alias_count = 0;
}

static size_t write_query(uint8_t *bytes, const char *name, uint16_t type)
{
	const uint8_t header[NS_HFIXEDSZ] = {[2] = 1, [5] = 1}, fixed[NS_QFIXEDSZ] = {0, type, 0, ns_c_in};
	int size = dn_comp(name, bytes + sizeof header, NS_MAXCDNAME, NULL, NULL);

	must(size > 0);
	memcpy(bytes, header, sizeof header);
	memcpy(bytes + sizeof header + size, fixed, sizeof fixed);
	return sizeof header + size + sizeof fixed;
}

static void check_passed(const struct packet_copy *passed)
{
	struct entry question;
	uint8_t fresh[QUERY_LIMIT];

	must(message_question((struct message){passed->bytes, passed->bytes + passed->size}, &question));
	must(name_may_be_asked(&resolver, question.name) && (question.type == ns_t_a || question.type == ns_t_aaaa));
	must(write_query(fresh, question.name, question.type) == passed->size);
	must(memcmp(fresh + NS_INT16SZ, passed->bytes + NS_INT16SZ, passed->size - NS_INT16SZ) == 0);
}

/* The answer has a block of its own, so that the sanitizer sees a read past its end. */
static void answer(struct query *query, bool is_sound, const uint8_t *data, size_t size)
{
	size_t start = is_sound ? query->passed.size : 0;
	uint8_t *bytes = calloc(start + size ?: 1, 1);

	must(bytes);
	memcpy(bytes, query->passed.bytes, start);
	memcpy(bytes + start, data, size);
	if (is_sound) {
		bytes[2] |= DNS_IS_RESPONSE >> 8;
		bytes[7] = UINT8_MAX;
	}
	if (query_take_answer(&resolver, query, bytes, start + size) == FATE_PASS_ON)
		must(memcmp(bytes, query->asked.bytes, NS_INT16SZ) == 0);
	free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	unsigned options = data[0];
	size_t used = options & SOUND_QUERY ? 0 : smaller(data[1], size - 2);
	struct query query = {.asked.size = used, .passes_all = options & PASSES_ALL};

	reset();
	memcpy(query.asked.bytes, data + 2, used);
	if (options & SOUND_QUERY)
		query.asked.size = write_query(query.asked.bytes, names[options / FIRST_NAME % COUNT(names)],
		                               options & WANTS_IPV6 ? ns_t_aaaa : ns_t_a);
	if (query_judge(&resolver, &query) != FATE_PASS_ON)
		return 0;
	if (!query.passes_all)
		check_passed(&query.passed);
	answer(&query, options & SOUND_ANSWER, data + 2 + used, size - 2 - used);
	for (uint32_t i = 0; !query.passes_all && i < table.entry_count; i++)
		must(name_may_be_asked(&resolver, table.entries[i].name));
	return 0;
}
