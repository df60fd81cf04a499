/*
 * The resolver's sockets. Nothing here blocks or has a timeout: each query has a socket of its own to the name server,
 * the program's resolver gives up by its own clock, and the oldest query or connection gives way when there are too
 * many.
 */
#include "sandboxd/resolver/query.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXCHANGE_LIMIT 512
#define CONNECTION_LIMIT 128

/* A message that arrives over TCP, after its length. */
struct inflow {
	size_t filled;
	uint8_t bytes[NS_INT16SZ + NS_MAXMSG];
};

/* Who has asked. */
struct client {
	unsigned server;
	struct sockaddr_in address;
	struct connection *connection; /* NULL over UDP */
};

struct connection {
	int socket;
	uint64_t age; /* when it was last used; 0 if it is free */
	struct client client;
	struct inflow inflow;
};

/* A query that waits for the name server. */
struct exchange {
	int socket;
	uint64_t age;
	bool is_sent;
	struct client client;
	struct query query;
	struct inflow *inflow; /* over TCP */
};

struct service {
	struct resolver *resolver;
	uint64_t clock;
	size_t exchange_count, connection_count; /* the slots that have ever been used */
	struct exchange exchanges[EXCHANGE_LIMIT];
	struct connection connections[CONNECTION_LIMIT];
	uint8_t datagram[NS_MAXMSG];
};

static void end_exchange(struct exchange *exchange)
{
	if (!exchange->age)
		return;
	close(exchange->socket);
	free(exchange->inflow);
	exchange->age = 0;
}

static void end_connection(struct service *service, struct connection *connection)
{
	if (!connection->age)
		return;
	for (size_t i = 0; i < service->exchange_count; i++)
		if (service->exchanges[i].client.connection == connection)
			end_exchange(&service->exchanges[i]);
	close(connection->socket);
	connection->age = 0;
}

static bool send_whole(int socket, bool is_stream, const struct sockaddr_in *to, const uint8_t *bytes, size_t size)
{
	uint16_t length = htons(size);
	struct iovec parts[] = {{&length, is_stream ? sizeof length : 0}, {(void *)bytes, size}};
	struct msghdr message = {
	        .msg_name = (void *)to, .msg_namelen = to ? sizeof *to : 0, .msg_iov = parts, .msg_iovlen = 2};

	return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)(parts[0].iov_len + size);
}

/* A client that does not read its answers loses its connection. */
static void answer(struct service *service, struct client client, const uint8_t *bytes, size_t size)
{
	if (!client.connection)
		send_whole(service->resolver->listeners[client.server].datagrams, false, &client.address, bytes, size);
	else if (!send_whole(client.connection->socket, true, NULL, bytes, size))
		end_connection(service, client.connection);
}

static void fail(struct service *service, struct exchange *exchange)
{
	end_exchange(exchange);
	query_fail(&exchange->query);
	answer(service, exchange->client, exchange->query.passed.bytes, exchange->query.passed.size);
}

/* The size of the message once it is whole, -EAGAIN before that, or -EPIPE if the stream has ended. */
static long take_in(int socket, struct inflow *inflow)
{
	for (;;) {
		size_t size = inflow->filled < NS_INT16SZ ? 0 : inflow->bytes[0] << 8 | inflow->bytes[1];

		if (inflow->filled == NS_INT16SZ + size) {
			inflow->filled = 0;
			return (long)size;
		}

		ssize_t count = recv(socket, inflow->bytes + inflow->filled, NS_INT16SZ + size - inflow->filled, 0);

		if (count <= 0)
			return count < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
		inflow->filled += count;
	}
}

/* Since the socket is connected, the kernel takes answers from that server alone. */
static bool reach_server(struct exchange *exchange, const struct name_server *server)
{
	struct address address = name_server_address(server);
	int type = exchange->client.connection ? SOCK_STREAM : SOCK_DGRAM;

	exchange->socket = socket(address.bytes.ss_family, type | SOCK_NONBLOCK, 0);
	return exchange->socket >= 0 &&
	       (connect(exchange->socket, (struct sockaddr *)&address.bytes, address.length) == 0 ||
	        errno == EINPROGRESS);
}

static void take_query(struct service *service, struct client client, const uint8_t *bytes, size_t size)
{
	struct resolver *resolver = service->resolver;
	struct query query = {.asked.size = size,
	                      .passes_all = resolver->listeners[client.server].is_permitted || resolver->audits,
	                      .is_permitted = resolver->listeners[client.server].is_permitted,
	                      .port = ntohs(client.address.sin_port)};

	if (size > QUERY_LIMIT)
		return;
	memcpy(query.asked.bytes, bytes, size);

	enum fate fate = query_judge(resolver, &query);

	if (fate == FATE_REPLY)
		answer(service, client, query.passed.bytes, query.passed.size);
	if (fate != FATE_PASS_ON)
		return;

	struct exchange *exchange = service->exchanges;

	for (size_t i = 1; i < EXCHANGE_LIMIT && exchange->age; i++)
		if (service->exchanges[i].age < exchange->age)
			exchange = &service->exchanges[i];
	service->exchange_count = larger(service->exchange_count, (size_t)(exchange - service->exchanges) + 1);
	end_exchange(exchange);
	*exchange = (struct exchange){.age = ++service->clock, .client = client, .query = query};
	exchange->inflow = client.connection ? calloc(1, sizeof *exchange->inflow) : NULL;
	if (!reach_server(exchange, &resolver->table->servers[client.server]) ||
	    (client.connection && !exchange->inflow))
		fail(service, exchange);
}

static void serve_exchange(struct service *service, struct exchange *exchange)
{
	struct query *query = &exchange->query;
	struct inflow *inflow = exchange->inflow;

	if (!exchange->is_sent) {
		exchange->is_sent = true;
		if (!send_whole(exchange->socket, inflow, NULL, query->passed.bytes, query->passed.size))
			fail(service, exchange);
		return;
	}

	uint8_t *bytes = inflow ? inflow->bytes + NS_INT16SZ : service->datagram;
	long size = inflow ? take_in(exchange->socket, inflow) : recv(exchange->socket, bytes, NS_MAXMSG, 0);

	if (size < 0) {
		if (inflow ? size != -EAGAIN : errno != EAGAIN)
			fail(service, exchange);
		return;
	}

	enum fate fate = query_take_answer(service->resolver, query, bytes, size);

	if (fate == FATE_PASS_ON)
		answer(service, exchange->client, bytes, size);
	else if (fate == FATE_REPLY)
		answer(service, exchange->client, query->passed.bytes, query->passed.size);
	if (fate != FATE_DROP)
		end_exchange(exchange);
}

static void serve_connection(struct service *service, struct connection *connection)
{
	long size = take_in(connection->socket, &connection->inflow);

	connection->age = ++service->clock;
	if (size >= 0)
		take_query(service, connection->client, connection->inflow.bytes + NS_INT16SZ, size);
	else if (size != -EAGAIN)
		end_connection(service, connection);
}

static void take_datagram(struct service *service, unsigned server)
{
	struct client client = {.server = server};
	ssize_t size = recvfrom(service->resolver->listeners[server].datagrams, service->datagram, NS_MAXMSG, 0,
	                        (struct sockaddr *)&client.address, &(socklen_t){sizeof client.address});

	if (size >= 0)
		take_query(service, client, service->datagram, size);
}

static void take_connection(struct service *service, unsigned server)
{
	struct connection *connection = service->connections;
	struct sockaddr_in address;
	int socket = accept4(service->resolver->listeners[server].streams, (struct sockaddr *)&address,
	                     &(socklen_t){sizeof address}, SOCK_NONBLOCK);

	if (socket < 0)
		return;
	for (size_t i = 1; i < CONNECTION_LIMIT && connection->age; i++)
		if (service->connections[i].age < connection->age)
			connection = &service->connections[i];
	service->connection_count = larger(service->connection_count, (size_t)(connection - service->connections) + 1);
	end_connection(service, connection);
	connection->socket = socket;
	connection->age = ++service->clock;
	connection->client = (struct client){server, address, connection};
	connection->inflow.filled = 0;
}

/* It is only as long as it must be, since poll() takes no more than RLIMIT_NOFILE. */
struct waits {
	struct pollfd lifeline, datagrams[NAME_SERVER_LIMIT], streams[NAME_SERVER_LIMIT];
	struct pollfd slots[EXCHANGE_LIMIT + CONNECTION_LIMIT]; /* the exchanges, and then the connections */
	size_t exchange_count, slot_count;
};

static struct pollfd wait_for(bool is_open, int fd, short events)
{
	return (struct pollfd){is_open ? fd : -1, events, 0};
}

static bool await(const struct service *service, struct waits *waits)
{
	const struct resolver *resolver = service->resolver;
	size_t count = 0;

	waits->lifeline = wait_for(true, resolver->lifeline, 0);
	for (size_t i = 0; i < NAME_SERVER_LIMIT; i++) {
		waits->datagrams[i] = wait_for(true, resolver->listeners[i].datagrams, POLLIN);
		waits->streams[i] = wait_for(true, resolver->listeners[i].streams, POLLIN);
	}
	for (size_t i = 0; i < service->exchange_count; i++) {
		const struct exchange *exchange = &service->exchanges[i];

		waits->slots[count++] = wait_for(exchange->age, exchange->socket, exchange->is_sent ? POLLIN : POLLOUT);
	}
	for (size_t i = 0; i < service->connection_count; i++)
		waits->slots[count++] = wait_for(service->connections[i].age, service->connections[i].socket, POLLIN);
	waits->exchange_count = service->exchange_count;
	waits->slot_count = count;
	count += offsetof(struct waits, slots) / sizeof(struct pollfd);
	return (poll((struct pollfd *)waits, count, -1) >= 0 || errno == EINTR) && !waits->lifeline.revents;
}

/* One message from each socket in a round, so none can starve another. A slot is reused only after its turn. */
static void serve_round(struct service *service, const struct waits *waits)
{
	const struct pollfd *connections = waits->slots + waits->exchange_count;

	for (size_t i = 0; i < waits->exchange_count; i++)
		if (waits->slots[i].revents && service->exchanges[i].age)
			serve_exchange(service, &service->exchanges[i]);
	for (size_t i = 0; i < waits->slot_count - waits->exchange_count; i++)
		if (connections[i].revents && service->connections[i].age)
			serve_connection(service, &service->connections[i]);
	for (unsigned i = 0; i < NAME_SERVER_LIMIT; i++) {
		if (waits->datagrams[i].revents)
			take_datagram(service, i);
		if (waits->streams[i].revents)
			take_connection(service, i);
	}
}

void resolver_serve(struct resolver *resolver)
{
	struct service *service = calloc(1, sizeof *service);
	struct waits waits;

	if (!service)
		return;
	service->resolver = resolver;
	while (await(service, &waits))
		serve_round(service, &waits);
	free(service);
}
