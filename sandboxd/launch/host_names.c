#include "sandboxd/launch/host_names.h"

#include "base/raw.h"
#include "guards/floor/privileges.h"
#include "sandboxd/launch/lifeline.h"
#include "sandboxd/resolver/names.h"
#include "sandboxd/supervisor/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define BIND_ATTEMPTS 32
#define NO_RESOLVER "cannot start the resolver that host names need"

struct start {
	const struct launch *launch;
	struct resolver resolver;
	int ready; /* a socket on which the resolver gives its session once it is confined, or a negative errno */
};

struct host_names host_names = {.descriptor = -1};
static int awaited = -1; /* the other end of `ready` */

/* After the seals, the only way to write is the mapping that the resolver inherits. */
static bool open_table(struct resolver *resolver, int fd)
{
	const size_t size = sizeof *resolver->table;
	struct rlimit limit;

	/* Checked here, since ftruncate() would kill us with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
		errno = EFBIG;
		return false;
	}
	if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
		return false;

	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	resolver->table = table == MAP_FAILED ? NULL : table;
	return resolver->table &&
	       fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
}

static void close_listener(struct listener *listener)
{
	raw_close(&listener->datagrams);
	raw_close(&listener->streams);
	listener->datagrams = listener->streams = -1;
}

/* The kernel chooses a TCP port, which may be taken for UDP. */
static bool open_listener(struct listener *listener, uint16_t *port)
{
	for (unsigned attempt = 0; attempt < BIND_ATTEMPTS && (!attempt || errno == EADDRINUSE); attempt++) {
		struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
		struct sockaddr *address = (struct sockaddr *)&four;

		close_listener(listener);
		listener->streams = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
		listener->datagrams = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
		if (listener->streams < 0 || listener->datagrams < 0)
			return false;
		if (bind(listener->streams, address, sizeof four) == 0 && listen(listener->streams, SOMAXCONN) == 0 &&
		    getsockname(listener->streams, address, &(socklen_t){sizeof four}) == 0 &&
		    bind(listener->datagrams, address, sizeof four) == 0) {
			*port = ntohs(four.sin_port);
			return true;
		}
	}
	return false;
}

static void run_resolver(void *argument)
{
	struct start *start = argument;
	struct rlimit descriptors;
	int result = getsid(0);

	if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});

	bool has_dropped = !privileges_drop(start->launch->user, 0);

	/* With no errno there is no such user, which the launcher is about to find and say. */
	if (!has_dropped && errno)
		result = -errno;
	/* A change of user makes a process dumpable if fs.suid_dumpable says so. */
	if (has_dropped && (prctl(PR_SET_DUMPABLE, 0) < 0 || !resolver_confine()))
		result = -(errno ?: ENOMEM);
	sendmsg(start->ready, &(struct msghdr){.msg_iov = &(struct iovec){&result, sizeof result}, .msg_iovlen = 1}, 0);
	close(start->ready);
	if (has_dropped && result > 0)
		resolver_serve(&start->resolver);
}

static bool start_process(struct start *start)
{
	struct resolver *resolver = &start->resolver;
	int ends[2], kept[2 + 2 * NAME_SERVER_LIMIT], count = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
		return false;
	kept[count++] = start->ready = ends[1];
	kept[count++] = resolver->lifeline = lifeline_watched_end();
	for (size_t i = 0; i < NAME_SERVER_LIMIT; i++) {
		kept[count++] = resolver->listeners[i].datagrams;
		kept[count++] = resolver->listeners[i].streams;
	}

	int error = detached_start(&(struct detached){"detox-resolver", kept, count, run_resolver, start, false});

	close(ends[1]);
	if (error)
		close(ends[0]);
	else
		awaited = ends[0];
	errno = -error;
	return !error;
}

static bool await_process(void)
{
	int result = -ECHILD;

	(void)!read(awaited, &result, sizeof result);
	close(awaited);
	awaited = -1;
	host_names.session = result < 0 ? 0 : result;
	errno = result < 0 ? -result : 0;
	return !errno;
}

/* False if it has failed, or if it would neither refuse a name nor have a use for one. */
static bool start_resolver(struct start *start, int fd)
{
	struct resolver *resolver = &start->resolver;
	bool has_use = resolver->policy->names_hosts || resolver->audits;

	if (!open_table(resolver, fd) || !names_start(resolver) || !resolver_read_settings(resolver))
		return false;
	for (uint32_t i = 0; i < resolver->table->server_count; i++) {
		resolver->listeners[i].is_permitted = permits_server(resolver, &resolver->table->servers[i]);
		has_use |= !resolver->listeners[i].is_permitted;
	}
	if (!has_use)
		return false;
	resolver_read_hosts(resolver);
	for (uint32_t i = 0; i < resolver->table->server_count; i++)
		if (!open_listener(&resolver->listeners[i], &resolver->table->servers[i].stand_in))
			return false;

	void *view = mmap(NULL, sizeof *resolver->table, PROT_READ, MAP_PRIVATE, fd, 0);

	/* An audit must leave the name servers in reach if there is no resolver, so it has to know now. */
	if (view == MAP_FAILED || !start_process(start) || (resolver->audits && !await_process()))
		return false;
	host_names.descriptor = fd;
	host_names.table = view;
	return true;
}

void host_names_start(const struct launch *launch, const struct policy_image *policy)
{
	if (!policy->names_hosts && !launch->audit && !(policy->uses_resolver && (launch->gives_hints || launch->log)))
		return;

	struct start *start = calloc(1, sizeof *start);

	if (!start)
		launch_fail("cannot start the resolver");

	struct resolver *resolver = &start->resolver;
	int fd = memfd_create("detox-hosts", MFD_ALLOW_SEALING);

	start->launch = launch;
	resolver->policy = policy;
	resolver->audits = launch->audit;
	for (size_t i = 0; i < NAME_SERVER_LIMIT; i++)
		resolver->listeners[i] = (struct listener){.datagrams = -1, .streams = -1};
	/* Without host(), only records and hints would have had the names. */
	if (!start_resolver(start, fd) && policy->names_hosts)
		launch_fail(NO_RESOLVER);
	for (size_t i = 0; i < NAME_SERVER_LIMIT; i++)
		close_listener(&resolver->listeners[i]);
	if (resolver->table)
		munmap(resolver->table, sizeof *resolver->table);
	if (!host_names.table)
		raw_close(&fd);
	free(resolver->hosts);
	free(start);
}

void host_names_await(const struct policy_image *policy)
{
	if (awaited >= 0 && !await_process() && policy->names_hosts)
		launch_fail(NO_RESOLVER);
}
