/* Finds the classes of paths and of socket addresses that two policies' tests can tell apart. */
#include "policy/describe/call.h"
#include "policy/tools/authoring/diff/call_grid.h"
#include "policy/tools/compile/hosts.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#define IP_SIZE 16
#define NAMED_ADDRESS_LIMIT 100000

static bool is_link(const char *path)
{
	struct stat status;

	return strncmp(path, "/proc/", 6) != 0 && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool lies_behind_link(const char *path)
{
	char start[PATH_MAX];

	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		snprintf(start, sizeof start, "%.*s", (int)(end - path), path);
		if (is_link(start))
			return true;
	}
	return false;
}

bool path_classes(struct workspace *workspace, struct compiler *const *policies, struct vector *members,
                  struct vector *links)
{
	struct vector *tests = NEW(workspace, struct vector), *all = NEW(workspace, struct vector);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct policy_image *image = policies[side]->image;

		for (uint32_t i = 1; i < image->sections[SECTION_TESTS].count; i++) {
			const struct test *test = image_test(image, i);

			if (test->kind == TEST_PATTERN && test->type != VALUE_STRING && test->field != FIELD_PROGRAM)
				*VECTOR_ADD(workspace, tests, struct test_ref) = (struct test_ref){image, test, side};
		}
	}

	bool is_whole = string_classes(workspace, (struct test_set){tests->items, tests->count}, true, all);
	const char **paths = all->items;
	/* Symbolic links come last, so that a class is represented by a file where it has one. */
	for (int as_link = 0; as_link < 2; as_link++)
		for (uint32_t i = 0; i < all->count; i++)
			if (is_link(paths[i]) == as_link && !lies_behind_link(paths[i])) {
				*VECTOR_ADD(workspace, members, const char *) = paths[i];
				if (as_link)
					*VECTOR_ADD(workspace, links, const char *) = paths[i];
			}
	return is_whole;
}

static void add_host(struct call_grid *grid, struct vector *hosts, const uint8_t ip[IP_SIZE])
{
	for (uint32_t i = 0; i < hosts->count; i++)
		if (memcmp((struct in6_addr *)hosts->items + i, ip, IP_SIZE) == 0)
			return;
	memcpy(VECTOR_ADD(&grid->workspace, hosts, struct in6_addr), ip, IP_SIZE);
}

static void step_up(uint8_t ip[IP_SIZE])
{
	for (int byte = IP_SIZE - 1; byte >= 0 && !++ip[byte];)
		byte--;
}

/*
 * Every class of addresses starts at a network's first address, or just past its last. The network's second address is
 * added too, since it makes a better example.
 */
static void add_network(struct call_grid *grid, struct vector *hosts, const struct test *test)
{
	uint8_t first[IP_SIZE], next[IP_SIZE];

	for (unsigned byte = 0; byte < IP_SIZE; byte++) {
		uint8_t free = 0xff >> smaller(test->operand - smaller(test->operand, 8 * byte), 8);

		first[byte] = test->network[byte] & ~free;
		next[byte] = test->network[byte] | free;
	}
	step_up(next);
	add_host(grid, hosts, next);
	memcpy(next, first, IP_SIZE);
	step_up(next);
	add_host(grid, hosts, next);
	add_host(grid, hosts, first);
}

static void add_address(struct call_grid *grid, struct vector *members, const void *bytes, size_t length)
{
	struct address *address = VECTOR_ADD(&grid->workspace, members, struct address);

	address->length = length;
	memcpy(&address->bytes, bytes, length);
}

/* A wildcard does not lead to these. They are the networks of is_private() in the evaluator. */
static void add_private_networks(struct call_grid *grid, struct vector *hosts)
{
	static const uint8_t fours[][3] = {{0, 0, 8},      {10, 0, 8},    {100, 64, 10},  {127, 0, 8},
	                                   {169, 254, 16}, {172, 16, 12}, {192, 168, 16}, {224, 0, 3}};
	static const uint8_t prefixes[][IP_SIZE] = {{[10] = 0xff, 0xff}, {0, 0x64, 0xff, 0x9b}};

	for (size_t i = 0; i < COUNT(prefixes) * COUNT(fours); i++) {
		const uint8_t *four = fours[i % COUNT(fours)];
		struct test test = {.operand = 96 + four[2]};

		memcpy(test.network, prefixes[i / COUNT(fours)], IP_SIZE);
		memcpy(test.network + 12, four, 2);
		add_network(grid, hosts, &test);
	}
	add_network(grid, hosts, &(struct test){.operand = 3, .network = {0x20}});
}

static bool is_named(struct test_set tests, const char *name)
{
	for (const struct test_ref *ref = tests.items; ref < tests.items + tests.count; ref++)
		if (strcmp(image_string(ref->image, ref->test->operand), name) == 0)
			return true;
	return false;
}

/* Each name that a test has, and for each wildcard a name that none has. Returns whether there is a wildcard. */
static bool find_names(struct call_grid *grid, struct vector *names)
{
	struct test_set tests = grid_tests(grid, TEST_HOST, NO_FIELD);
	struct trie *seen = NEW(&grid->workspace, struct trie);
	bool has_wildcard = false;

	for (const struct test_ref *ref = tests.items; ref < tests.items + tests.count; ref++) {
		const char *pattern = image_string(ref->image, ref->test->operand), *name = pattern;

		for (unsigned i = 0; *pattern == '*' && is_named(tests, name); i++)
			name = workspace_format(&grid->workspace, "x%.0u%s", i, pattern + 1);
		has_wildcard |= *pattern == '*';
		if (strlen(name) >= HOST_NAME_SIZE)
			grid->doubt = TOO_MANY_CASES;
		else if (!(*trie_value(&grid->workspace, seen, name, strlen(name)))++)
			*VECTOR_ADD(&grid->workspace, names, const char *) = name;
	}
	return has_wildcard;
}

/*
 * A name may resolve to any address. Those that `explain` takes a name to have come first, since they make the best
 * examples.
 */
static void add_named(struct call_grid *grid, struct vector *members, const struct vector *names, uint32_t first)
{
	const uint32_t end = members->count;

	if ((uint64_t)names->count * (end - first) > NAMED_ADDRESS_LIMIT) {
		grid->doubt = TOO_MANY_CASES;
		return;
	}
	for (int is_anywhere = 0; is_anywhere < 2; is_anywhere++) {
		for (uint32_t i = 0; i < names->count * (end - first); i++) {
			const char *name = ((const char **)names->items)[i / (end - first)];
			const struct address *unnamed = (struct address *)members->items + first + i % (end - first);
			struct address named = is_anywhere ? *unnamed : address_for_host(name, address_port(unnamed));

			if (!is_anywhere && i % (end - first) && address_port(unnamed - 1) == address_port(unnamed))
				continue;
			memcpy(named.known.host, name, strlen(name) + 1);
			*VECTOR_ADD(&grid->workspace, members, struct address) = named;
		}
	}
}

static void add_inet(struct call_grid *grid, struct vector *members)
{
	/*
	 * An IPv4 and an IPv6 address that are reserved for documentation; and 0.0.0.0 and ::, which reach this host.
	 */
	static const uint8_t usual[][IP_SIZE] = {
	        {[10] = 0xff, 0xff, 192, 0, 2, 1}, {0x20, 0x01, 0x0d, 0xb8, [15] = 1}, {[10] = 0xff, 0xff}, {0}};
	struct test_set networks = grid_tests(grid, TEST_NETWORK, NO_FIELD),
	                ranges = grid_tests(grid, TEST_PORT, NO_FIELD);
	struct vector *hosts = NEW(&grid->workspace, struct vector);
	struct vector *names = NEW(&grid->workspace, struct vector);
	bool starts_class[UINT16_MAX + 2] = {true};
	uint32_t first = members->count;

	for (size_t i = 0; i < COUNT(usual); i++)
		add_host(grid, hosts, usual[i]);
	for (size_t i = 0; i < networks.count; i++)
		add_network(grid, hosts, networks.items[i].test);
	if (find_names(grid, names))
		add_private_networks(grid, hosts);
	for (const struct test_ref *range = ranges.items; range < ranges.items + ranges.count; range++)
		starts_class[range->test->low] = starts_class[range->test->low + range->test->span + 1] = true;
	for (unsigned port = 0; port <= UINT16_MAX; port++)
		for (uint32_t i = 0; starts_class[port] && i < hosts->count; i++) {
			struct sockaddr_in6 six = {AF_INET6, htons(port), 0, ((struct in6_addr *)hosts->items)[i], 0};
			struct sockaddr_in four = {AF_INET, six.sin6_port, {six.sin6_addr.s6_addr32[3]}, {0}};

			if (IN6_IS_ADDR_V4MAPPED(&six.sin6_addr))
				add_address(grid, members, &four, sizeof four);
			else
				add_address(grid, members, &six, sizeof six);
		}
	add_named(grid, members, names, first);
}

static void add_unix(struct call_grid *grid, struct vector *members, const struct vector *names, char first)
{
	for (const char **name = names->items; name < (const char **)names->items + names->count; name++) {
		struct sockaddr_un local = {.sun_family = AF_UNIX};

		if (**name != first || strlen(*name) > sizeof local.sun_path)
			continue;
		memcpy(local.sun_path, *name, strlen(*name));
		local.sun_path[0] = first == '@' ? '\0' : first;
		add_address(grid, members, &local, offsetof(struct sockaddr_un, sun_path) + strlen(*name));
	}
}

void address_classes(struct call_grid *grid, const struct vector *paths, struct vector *members)
{
	static const char *unnamed = "@x";

	/* The destination of a send is compared as a connect. */
	if (grid->operation != OP_connect && grid->operation != OP_bind)
		VECTOR_ADD(&grid->workspace, members, struct address);
	if (members->count && !grid_tests(grid, TEST_PORT, NO_FIELD).count &&
	    !grid_tests(grid, TEST_HOST, NO_FIELD).count && !grid_tests(grid, TEST_FAMILY, NO_FIELD).count)
		return;
	add_inet(grid, members);
	add_unix(grid, members, paths, '/');
	add_unix(grid, members, grid_strings(grid, grid_tests(grid, TEST_PATTERN, NO_FIELD), false), '@');
	add_unix(grid, members, &(struct vector){.items = &unnamed, .count = 1}, '@');
	for (sa_family_t family = 0; family <= AF_MAX; family++)
		if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
			add_address(grid, members, &family, sizeof family);
}
