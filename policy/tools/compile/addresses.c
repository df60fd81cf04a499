/* Compiles the tests on a socket address: inet(), host(), unix() and family(). */
#include "policy/tools/compile/arguments.h"
#include "policy/tools/compile/hosts.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define MAPPED_BITS 96

bool read_network(struct compiler *compiler, struct term *term, uint8_t network[16], uint32_t *bits)
{
	char *host = value_string(compiler, term), *prefix = host ? strchr(host, '/') : NULL, *end;

	if (!host)
		return false;
	if (prefix)
		*prefix++ = '\0';
	memcpy(network, (uint8_t[16]){[10] = 0xff, [11] = 0xff}, 16);
	unsigned skipped = inet_pton(AF_INET, host, network + MAPPED_BITS / 8) == 1 ? MAPPED_BITS : 0;
	if (!skipped && inet_pton(AF_INET6, host, network) != 1) {
		ERROR(compiler, term,
		      "'%.60s' is not an IPv4 or IPv6 address; a name goes in host(...), and a port goes after a comma",
		      host);
		return false;
	}

	unsigned long length = prefix ? strtoul(prefix, &end, 10) : 128 - skipped;
	if (prefix && (*prefix < '0' || *prefix > '9' || *end || length > 128 - skipped)) {
		ERROR(compiler, term, "the prefix length must be a number from 0 to %u", 128 - skipped);
		return false;
	}
	*bits = skipped + length;
	return true;
}

static uint32_t compile_network(struct compiler *compiler, struct term *term, const void *unused)
{
	struct test test = {.kind = TEST_NETWORK, .bits = compiler->permits == compiler->negated};

	(void)unused;
	if (term_is(term, TERM_STRING, "*") || !read_network(compiler, term, test.network, &test.operand))
		return 0;
	return add_test(compiler, test);
}

static bool read_port(struct compiler *compiler, struct term *term, uint64_t *port)
{
	int64_t value;

	if (!value_integer(compiler, term, FAMILY_NONE, &value))
		return false;
	*port = value;
	if (*port > UINT16_MAX)
		ERROR(compiler, term, "a port is a number from 0 to 65535");
	return *port <= UINT16_MAX;
}

static uint32_t compile_ports(struct compiler *compiler, struct term *term, const void *unused)
{
	bool is_range = term->kind == TERM_RANGE;
	uint64_t low, high;

	(void)unused;
	if (!read_port(compiler, is_range ? term->children : term, &low) ||
	    !read_port(compiler, is_range ? term->children->next : term, &high))
		return 0;
	if (low > high)
		ERROR(compiler, term, "this range is empty: its low end comes first");
	return add_test(compiler, (struct test){.kind = TEST_PORT, .low = low, .span = high - low});
}

static uint32_t compile_host(struct compiler *compiler, struct term *term, const void *unused UNUSED)
{
	const char *name = read_host_name(compiler, term, true);

	if (!name)
		return 0;
	if (compiler->protects && !compiler->negated)
		WARN(compiler, term,
		     "this refuses only addresses that the program has looked up by this name, and it may know them "
		     "otherwise; to confine it, permit the hosts that it needs");
	return add_test(compiler, (struct test){.kind = TEST_HOST,
	                                        .bits = compiler->permits == compiler->negated,
	                                        .operand = add_string(compiler, name, strlen(name))});
}

/* `*` would permit every address, and not(...) those that were never looked up. */
static bool are_plain_names(struct compiler *compiler, const struct term *term)
{
	if (term->kind == TERM_ANY || term_is(term, TERM_FORM, "not")) {
		ERROR(compiler, term, "host takes a name in double quotes, or any(...) of names");
		return false;
	}
	for (const struct term *name = term_is(term, TERM_FORM, "any") ? term->children : NULL; name; name = name->next)
		if (!are_plain_names(compiler, name))
			return false;
	return true;
}

static uint32_t compile_inet(struct compiler *compiler, struct term *host, compile_leaf *leaf)
{
	struct chain all = {0};

	/* A test that every port passes. It holds for every IP address, and for no address of another family. */
	chain_add(compiler, &all, add_test(compiler, (struct test){.kind = TEST_PORT, .span = UINT16_MAX}));
	chain_add(compiler, &all, compile_logic(compiler, host, leaf, NULL));
	if (host->next)
		chain_add(compiler, &all, compile_logic(compiler, host->next, compile_ports, NULL));
	return chain_close(compiler, all, TEST_ALL);
}

static uint32_t compile_socket_name(struct compiler *compiler, struct term *term, const void *parameter)
{
	struct test test = {.field = ((const struct parameter *)parameter)->field, .type = VALUE_ADDRESS};

	if (term_is(term, TERM_STRING, "*"))
		return 0;
	compiler->needs |= NEED_PATHS;
	if (term->kind == TERM_REGEX)
		return compile_regex(compiler, term, test);

	struct units units = value_units(compiler, term);
	if (!units.items)
		return 0;
	if (units.count && units.items[0] == '@')
		return compile_pattern(compiler, term, units, test);
	return chain_close(compiler, compile_path(compiler, term, units, test), TEST_ANY);
}

static uint32_t compile_family(struct compiler *compiler, struct term *term, const void *unused)
{
	static const struct parameter family = {.name = "family", .bits = 16, .family = FAMILY_ADDRESS};
	uint64_t value;

	(void)unused;
	if (!value_for(compiler, term, &family, &value))
		return 0;
	return add_test(compiler, (struct test){.kind = TEST_FAMILY, .operand = value});
}

uint32_t compile_address(struct compiler *compiler, struct term *term, const struct parameter *parameter)
{
	bool is_inet = term_is(term, TERM_FORM, "inet"), is_host = term_is(term, TERM_FORM, "host");
	struct chain all = {0};

	compiler->needs |= NEED_ADDRESS;
	if (!check_count(compiler, term, 1, is_inet || is_host ? 2 : 1))
		return 0;
	if (is_inet)
		return compile_inet(compiler, term->children, compile_network);
	if (is_host && compiler->operation == OP_bind)
		ERROR(compiler, term, "host(...) is for connect and sends; bind takes inet(...)");
	if (is_host)
		return are_plain_names(compiler, term->children) ? compile_inet(compiler, term->children, compile_host)
		                                                 : 0;
	if (term_is(term, TERM_FORM, "family"))
		return compile_logic(compiler, term->children, compile_family, NULL);
	chain_add(compiler, &all, add_test(compiler, (struct test){.kind = TEST_FAMILY, .operand = AF_UNIX}));
	chain_add(compiler, &all, compile_logic(compiler, term->children, compile_socket_name, parameter));
	return chain_close(compiler, all, TEST_ALL);
}
