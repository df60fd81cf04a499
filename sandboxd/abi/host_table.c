#include "sandboxd/abi/host_table.h"

#include "policy/core/eval/host_names.h"
#include "policy/describe/call.h"

#include <netinet/in.h>

#define MAPPED_SIZE 12

static const uint8_t loopback[16] = {[10] = 0xff, 0xff, IN_LOOPBACKNET, 0, 0, 1};

/* Races with the resolver, which may be replacing the item. Its first member is its version. */
static bool copy_steady(void *copy, const uint32_t *item, size_t size)
{
	uint32_t version = __atomic_load_n(item, __ATOMIC_ACQUIRE);

	memcpy(copy, item, size);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return version % 2 == 0 && __atomic_load_n(item, __ATOMIC_RELAXED) == version;
}

/* Copies the next entry with this address, from *index on. */
static bool next_entry(const struct host_table *table, const uint8_t *ip, uint32_t *index, struct host_entry *copy)
{
	uint32_t count = smaller(__atomic_load_n(&table->entry_count, __ATOMIC_ACQUIRE), HOST_ENTRY_LIMIT);

	while (*index < count) {
		const struct host_entry *entry = &table->entries[(*index)++];

		if (memcmp(entry->ip, ip, 16) == 0 && copy_steady(copy, &entry->version, sizeof *copy) &&
		    memcmp(copy->ip, ip, 16) == 0) {
			copy->name[HOST_NAME_SIZE - 1] = '\0';
			return true;
		}
	}
	return false;
}

bool host_table_has(const struct host_table *table, const char *pattern, const uint8_t ip[16])
{
	struct host_entry entry;

	for (uint32_t index = 0; next_entry(table, ip, &index, &entry);)
		if (!pattern || host_matches(pattern, entry.name))
			return true;
	return false;
}

void host_table_describe(const struct host_table *table, struct request *request)
{
	struct address *address = &request->address;
	struct host_entry entry;
	uint64_t latest = 0;
	uint8_t ip[16];

	if (request->call == CALL_bind || request->call == CALL_listen || !address_ip(address, ip))
		return;
	address->known.is_redirected = name_server_at(table, address);
	for (uint32_t index = 0; !address->known.is_redirected && next_entry(table, ip, &index, &entry);) {
		if (entry.is_shown && entry.last_seen > latest) {
			latest = entry.last_seen;
			memcpy(address->known.host, entry.name, sizeof entry.name);
		}
	}
}

bool host_table_refusal(const struct host_table *table, uint32_t number, struct refused_name *copy)
{
	bool is_steady = copy_steady(copy, &table->refusals[number % REFUSED_NAME_LIMIT].version, sizeof *copy);

	copy->name[HOST_NAME_SIZE - 1] = '\0';
	return is_steady && *copy->name;
}

bool host_table_read_lookup(const struct host_table *table, struct request *request, const struct task *task,
                            const uint64_t *arguments)
{
	struct refused_name refusal;

	if (request_read(request, task, CALL_connect, arguments, NEED_ADDRESS) ||
	    !name_server_at(table, &request->address) ||
	    !host_table_refusal(table, (uint32_t)arguments[LOOKUP_NUMBER_ARGUMENT], &refusal))
		return false;
	request->address.known.is_redirected = true;
	memcpy(request->address.known.host, refusal.name, sizeof refusal.name);
	return true;
}

bool address_ip(const struct address *address, uint8_t ip[16])
{
	if (!address_is_inet(address))
		return false;
	if (address->bytes.ss_family == AF_INET6) {
		memcpy(ip, &((const struct sockaddr_in6 *)&address->bytes)->sin6_addr, 16);
	} else {
		memcpy(ip, loopback, MAPPED_SIZE);
		memcpy(ip + MAPPED_SIZE, &((const struct sockaddr_in *)&address->bytes)->sin_addr, 16 - MAPPED_SIZE);
	}
	return true;
}

static bool address_is(const struct address *address, const uint8_t *ip, uint16_t port)
{
	uint8_t own[16];

	if (!address_is_inet(address) || address_port(address) != port)
		return false;

	struct address reached = *address;

	address_use_loopback(&reached);
	return address_ip(&reached, own) && memcmp(own, ip, sizeof own) == 0;
}

const struct name_server *name_server_at(const struct host_table *table, const struct address *address)
{
	for (uint32_t i = 0; i < smaller(table->server_count, NAME_SERVER_LIMIT); i++)
		if (address_is(address, table->servers[i].ip, NAME_SERVER_PORT))
			return &table->servers[i];
	return NULL;
}

const struct name_server *name_server_behind(const struct host_table *table, const struct address *address)
{
	for (uint32_t i = 0; i < smaller(table->server_count, NAME_SERVER_LIMIT); i++)
		if (address_is(address, loopback, table->servers[i].stand_in))
			return &table->servers[i];
	return NULL;
}

static void set_address(struct address *address, const uint8_t *ip, uint16_t port, uint32_t scope)
{
	struct sockaddr_in *four = (struct sockaddr_in *)&address->bytes;
	struct sockaddr_in6 *six = (struct sockaddr_in6 *)&address->bytes;

	four->sin_port = __builtin_bswap16(port); /* at the same place in both */
	if (four->sin_family == AF_INET) {
		memcpy(&four->sin_addr, ip + MAPPED_SIZE, sizeof four->sin_addr);
	} else {
		memcpy(&six->sin6_addr, ip, sizeof six->sin6_addr);
		six->sin6_scope_id = scope;
	}
}

void address_to_stand_in(struct address *address, const struct name_server *server)
{
	set_address(address, loopback, server->stand_in, 0);
}

bool address_to_name_server(struct address *address, const struct name_server *server)
{
	if (address->bytes.ss_family == AF_INET && memcmp(server->ip, loopback, MAPPED_SIZE) != 0)
		return false;
	set_address(address, server->ip, NAME_SERVER_PORT, server->scope);
	return true;
}

struct address name_server_address(const struct name_server *server)
{
	bool is_ipv4 = memcmp(server->ip, loopback, MAPPED_SIZE) == 0;
	struct address address = {.length = is_ipv4 ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
	                          .bytes.ss_family = is_ipv4 ? AF_INET : AF_INET6};

	set_address(&address, server->ip, NAME_SERVER_PORT, server->scope);
	return address;
}
