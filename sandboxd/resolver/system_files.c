/* /etc/resolv.conf and /etc/hosts, as they are at launch. */
#include "policy/tools/compile/hosts.h"
#include "sandboxd/resolver/names.h"

#include <arpa/inet.h>
#include <resolv.h>
#include <stdlib.h>

/* Lines that no rule names are noted only so that the probes by which a C library sorts them are recognized. */
#define UNNAMED_LIMIT 256
#define BLANKS " \t\r\n"

static void add_server(struct host_table *table, const struct __res_state *state, int index)
{
	const struct sockaddr_in6 *six = state->_u._ext.nsaddrs[index];
	struct name_server *server = &table->servers[table->server_count];
	struct address address = {0};

	if (state->nsaddr_list[index].sin_family == AF_INET) {
		memcpy(&address.bytes, &state->nsaddr_list[index], address.length = sizeof(struct sockaddr_in));
	} else if (six) {
		memcpy(&address.bytes, six, address.length = sizeof *six);
		server->scope = six->sin6_scope_id;
	}
	address_use_loopback(&address);
	table->server_count += address_ip(&address, server->ip);
}

bool resolver_read_settings(struct resolver *resolver)
{
	struct __res_state state = {0};

	if (res_ninit(&state) < 0)
		return false;
	for (int i = 0; i < state.nscount && i < NAME_SERVER_LIMIT; i++)
		add_server(resolver->table, &state, i);
	for (unsigned i = 0; i < SEARCH_LIMIT && state.dnsrch[i]; i++) {
		char *domain = resolver->search[resolver->search_count];

		if (snprintf(domain, HOST_NAME_SIZE, "%s", state.dnsrch[i]) < HOST_NAME_SIZE &&
		    !host_name_normalize(domain, false))
			resolver->search_count++;
	}
	res_nclose(&state);
	return true;
}

static void read_line(struct resolver *resolver, char *line, unsigned *unnamed)
{
	uint8_t ip[16] = {[10] = 0xff, 0xff};
	char *rest;

	line[strcspn(line, "#")] = '\0';

	const char *address = strtok_r(line, BLANKS, &rest);

	if (!address || (inet_pton(AF_INET, address, ip + 12) != 1 && inet_pton(AF_INET6, address, ip) != 1))
		return;
	for (char *name; (name = strtok_r(NULL, BLANKS, &rest));) {
		if (!host_name_normalize(name, false) &&
		    (name_is_in_policy(resolver, name) || (*unnamed)++ < UNNAMED_LIMIT))
			(void)!note_address(resolver, name, ip, FROM_HOSTS_FILE);
	}
}

void resolver_read_hosts(struct resolver *resolver)
{
	FILE *file = fopen("/etc/hosts", "re");
	char *line = NULL;
	size_t size = 0;
	unsigned unnamed = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0)
		read_line(resolver, line, &unnamed);
	free(line);
	fclose(file);
}
