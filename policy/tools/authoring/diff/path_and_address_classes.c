/* Finds the classes of paths and of socket addresses that two policies' tests can tell apart. */
#include "policy/tools/authoring/diff/call_grid.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#define IP_SIZE 16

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
				*VECTOR_ADD(workspace, tests, struct test_ref) = (struct test_ref){image, test};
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
	bool starts_class[UINT16_MAX + 2] = {true};

	for (size_t i = 0; i < COUNT(usual); i++)
		add_host(grid, hosts, usual[i]);
	for (size_t i = 0; i < networks.count; i++)
		add_network(grid, hosts, networks.items[i].test);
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
	    !grid_tests(grid, TEST_FAMILY, NO_FIELD).count)
		return;
	add_inet(grid, members);
	add_unix(grid, members, paths, '/');
	add_unix(grid, members, grid_strings(grid, grid_tests(grid, TEST_PATTERN, NO_FIELD), false), '@');
	add_unix(grid, members, &(struct vector){.items = &unnamed, .count = 1}, '@');
	for (sa_family_t family = 0; family <= AF_MAX; family++)
		if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
			add_address(grid, members, &family, sizeof family);
}
