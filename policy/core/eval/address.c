/* Tests on socket addresses, read the way that the kernel would read them. */
#include "policy/core/eval/host_names.h"
#include "policy/core/eval/match.h"

#include <netinet/in.h>
#include <string.h>

#define MAPPED_BITS 96

static const uint8_t mapped_prefix[MAPPED_BITS / 8] = {[10] = 0xff, [11] = 0xff};

static bool read_ip(const struct request *request, uint8_t ip[16], uint16_t *port)
{
	const struct sockaddr_in *four = (const struct sockaddr_in *)&request->address.bytes;
	const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)&request->address.bytes;

	if (request->address.bytes.ss_family == AF_INET &&
	    request->address.length >= offsetof(struct sockaddr_in, sin_zero)) {
		memcpy(ip, mapped_prefix, sizeof mapped_prefix);
		memcpy(ip + sizeof mapped_prefix, &four->sin_addr, sizeof four->sin_addr);
	} else if (request->address.bytes.ss_family == AF_INET6 &&
	           request->address.length >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		memcpy(ip, &six->sin6_addr, sizeof six->sin6_addr);
	} else {
		return false;
	}
	const uint8_t *bytes = (const uint8_t *)&four->sin_port; /* at the same place in both */
	*port = bytes[0] << 8 | bytes[1];
	return true;
}

static bool is_mapped(const uint8_t *ip)
{
	return memcmp(ip, mapped_prefix, sizeof mapped_prefix) == 0;
}

static bool in_network(const uint8_t *ip, const struct test *test)
{
	unsigned whole = test->operand / 8, rest = test->operand % 8;

	/* An IPv6 network as wide as ::/0 still holds no IPv4 address. */
	if (is_mapped(ip) && test->operand < MAPPED_BITS)
		return false;
	return memcmp(ip, test->network, whole) == 0 &&
	       (!rest || (ip[whole] ^ test->network[whole]) >> (8 - rest) == 0);
}

/* A wildcard destination that request_read() has left in place reaches the loopback address. */
static void aim_at_loopback(uint8_t *ip)
{
	static const uint8_t zeros[16];
	size_t start = is_mapped(ip) ? sizeof mapped_prefix : 0;

	if (memcmp(ip + start, zeros, sizeof zeros - start) != 0)
		return;
	ip[12] = start ? IN_LOOPBACKNET : 0;
	ip[15] = 1;
}

/* A bind to :: takes 0.0.0.0 too. IPV6_V6ONLY does not count, since another thread could clear it. */
static void take_both_families(uint8_t *ip)
{
	static const uint8_t zeros[16];

	if (memcmp(ip, zeros, sizeof zeros) == 0)
		memcpy(ip, mapped_prefix, sizeof mapped_prefix);
}

bool match_address(const struct request *request, enum operation_id operation, const struct test *test)
{
	uint8_t ip[16];
	uint16_t port;

	if (request->address.length < sizeof(sa_family_t))
		return false;
	if (test->kind == TEST_FAMILY)
		return request->address.bytes.ss_family == test->operand ||
		       (test->operand == AF_INET && read_ip(request, ip, &port) && is_mapped(ip));
	if (!read_ip(request, ip, &port))
		return false;
	if (test->kind == TEST_PORT)
		return port - test->low <= test->span;
	if (in_network(ip, test))
		return true;
	if (operation != OP_bind)
		aim_at_loopback(ip);
	else if (test->bits)
		take_both_families(ip);
	return in_network(ip, test);
}

/* Whether the address could be this host's, or lie on its own networks. */
static bool is_private(const uint8_t *ip)
{
	static const uint8_t nat64_prefix[MAPPED_BITS / 8] = {0, 0x64, 0xff, 0x9b};
	const uint8_t *four = ip + MAPPED_BITS / 8;

	/* Of IPv6, only 2000::/3 is global. */
	if (!is_mapped(ip) && memcmp(ip, nat64_prefix, sizeof nat64_prefix) != 0)
		return ip[0] >> 5 != 1;
	return four[0] == 0 || four[0] == 10 || four[0] == 127 || four[0] >= 224 ||
	       (four[0] == 100 && four[1] >> 6 == 1) || (four[0] == 169 && four[1] == 254) ||
	       (four[0] == 172 && four[1] >> 4 == 1) || (four[0] == 192 && four[1] == 168);
}

bool match_host(const struct question *question, const struct test *test)
{
	const char *pattern = image_string(question->image, test->operand);
	struct witness *witness = question->witness;
	uint8_t ip[16];
	uint16_t port;

	/* Whoever controls one name in a domain could otherwise point it at a local service. */
	if (!read_ip(question->request, ip, &port) || (pattern[0] == '*' && !test->bits && is_private(ip)))
		return false;
	return host_matches(pattern, question->request->address.known.host) ||
	       (witness->has_resolved && witness->has_resolved(witness, pattern, ip));
}
