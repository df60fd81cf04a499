/* The resolver knows who has asked only by the port of the socket, so each process keeps the ports of its last few. */
#include "base/raw.h"
#include "policy/describe/call.h"
#include "sandboxd/addons/hosts/hosts.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/report/report.h"

#include <netinet/in.h>

#define ASKER_LIMIT 64
#define REPORTED_LIMIT 64

struct asker {
	int32_t socket;
	uint16_t port;
	uint16_t server;
} __attribute__((aligned(8)));

/* All are accessed atomically. Both arrays are rings. */
static struct {
	uint32_t first;   /* earlier refusals are other processes' */
	uint32_t checked; /* the table's count when it was last searched */
	uint32_t asker_count, reported_count;
	struct asker askers[ASKER_LIMIT];
	uint32_t reported[REPORTED_LIMIT]; /* stems */
} lookups;

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

void lookups_start(void)
{
	lookups.asker_count = lookups.reported_count = 0;
	lookups.first = lookups.checked = load(&host_table->refusal_count);
}

void lookups_watch(int socket, const struct name_server *server)
{
	struct address own = {.length = sizeof own.bytes};

	if (RAW(getsockname, socket, &own.bytes, &own.length) < 0 || !address_is_inet(&own))
		return;

	struct asker asker = {socket, (uint16_t)address_port(&own), (uint16_t)(server - host_table->servers)};

	__atomic_store(&lookups.askers[__atomic_fetch_add(&lookups.asker_count, 1, __ATOMIC_ACQ_REL) % ASKER_LIMIT],
	               &asker, __ATOMIC_RELEASE);
	/* Races with another thread's search, which may have passed over this port's refusal. */
	__atomic_store_n(&lookups.checked, lookups.first, __ATOMIC_RELEASE);
}

static bool find_asker(uint16_t port, struct asker *asker)
{
	for (uint32_t i = 0; i < smaller(load(&lookups.asker_count), ASKER_LIMIT); i++) {
		__atomic_load(&lookups.askers[i], asker, __ATOMIC_ACQUIRE);
		if (asker->port == port)
			return true;
	}
	return false;
}

/* One look-up is a query for each family and each search domain. */
static bool is_new(uint32_t stem)
{
	for (uint32_t i = 0; i < smaller(load(&lookups.reported_count), REPORTED_LIMIT); i++)
		if (load(&lookups.reported[i]) == stem)
			return false;
	__atomic_store_n(
	        &lookups.reported[__atomic_fetch_add(&lookups.reported_count, 1, __ATOMIC_ACQ_REL) % REPORTED_LIMIT],
	        stem, __ATOMIC_RELEASE);
	return true;
}

static bool denies_by_default(void)
{
	FOR_EACH_LAYER (layer, sandbox.policy)
		if (image_rule(layer.policy, 0)->action == ACTION_DENY)
			return true;
	return false;
}

__attribute__((noinline)) static void record_refusal(struct call call, struct asker asker, uint32_t number)
{
	const struct name_server *server = &host_table->servers[asker.server];
	struct address address = name_server_address(server);
	struct request request;

	call.id = CALL_connect;
	call.number = call_number(CALL_connect);
	call.arguments[0] = (uint64_t)asker.socket;
	call.arguments[1] = (uintptr_t)&address.bytes;
	call.arguments[2] = address.length;
	call.arguments[LOOKUP_NUMBER_ARGUMENT] = number;
	if (!host_table_read_lookup(host_table, &request, call.monitor->task, call.arguments))
		return;
	if (monitor_records(call.monitor, ACTION_ERRNO))
		report_verdict(&call, &request, LOOKUP_VERDICT);
	else if (denies_by_default()) /* such a policy reports every other refusal */
		report_message("refused to look up %s, which no rule with host() permits", request.address.known.host);
}

void lookups_report(const struct call *call)
{
	uint32_t count = load(&host_table->refusal_count);
	struct refused_name refusal;
	struct asker asker;

	if (count == load(&lookups.checked) || __atomic_exchange_n(&lookups.checked, count, __ATOMIC_ACQ_REL) == count)
		return;
	for (uint32_t number = count - (uint32_t)smaller(count - lookups.first, REFUSED_NAME_LIMIT); number != count;
	     number++)
		if (host_table_refusal(host_table, number, &refusal) && find_asker(refusal.port, &asker) &&
		    is_new(refusal.stem))
			record_refusal(*call, asker, number);
}
