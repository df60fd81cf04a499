/* Creates the ruleset, with the rights that this kernel knows, and enforces it. */
#include "base/raw.h"
#include "guards/floor/landlock_state.h"

#include <errno.h>
#include <linux/landlock.h>
#include <stdlib.h>

#define RULE_NET_PORT 2
#define RESTRICT_LOG_SAME_EXEC_OFF 1
#define RESTRICT_LOG_NEW_EXEC_ON 2

int landlock_abi(void)
{
	return (int)RAW(landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

static void add_rule(struct landlock *landlock, int kind, const void *rule)
{
	long error = RAW(landlock_add_rule, landlock->ruleset, kind, rule);

	/* Pipes, sockets and memfds need no rule and take none; nor do ports in a kernel without TCP. */
	if (error < 0 && error != -EBADFD && error != -EAFNOSUPPORT && !landlock->error)
		landlock->error = (int)error;
}

void ruleset_add_file(struct landlock *landlock, int fd, unsigned rights)
{
	const struct landlock_path_beneath_attr rule = {rights & landlock->held.files, fd};

	if (rule.allowed_access && fd >= 0)
		add_rule(landlock, LANDLOCK_RULE_PATH_BENEATH, &rule);
}

void ruleset_add_port(struct landlock *landlock, unsigned right, unsigned port)
{
	add_rule(landlock, RULE_NET_PORT, (const uint64_t[]){right, port});
}

static struct restrictions within_abi(struct restrictions wanted, int abi)
{
	uint64_t files = abi > 0 ? wanted.files : 0;
	uint64_t ports = (abi >= ABI_PORTS ? PORTS_TCP : 0) | (abi >= ABI_UDP_PORTS ? PORTS_UDP : 0);

	if (abi < ABI_TRUNCATE)
		files &= ~(uint64_t)FILE_TRUNCATE;
	if (abi < ABI_SOCKET_PATHS)
		files &= ~(uint64_t)FILE_RESOLVE_UNIX;
	/* Once any right on files is restricted, this one is too, unless it is granted. Alone it gives nothing. */
	files &= ~(uint64_t)FILE_REFER;
	if (files && abi >= ABI_REFER)
		files |= FILE_REFER;
	return (struct restrictions){files, wanted.ports & ports, abi >= ABI_SCOPES ? wanted.scopes : 0};
}

static bool is_empty(struct restrictions restrictions)
{
	return !restrictions.files && !restrictions.ports && !restrictions.scopes;
}

/*
 * Any ruleset keeps the sandbox from tracing other processes and from their files in /proc, which a policy may permit.
 * The paths of sockets and UDP ports are not worth that, so they only join a ruleset that is needed for something else.
 */
static bool needs_ruleset(const struct landlock *landlock)
{
	return !is_empty(within_abi(landlock->wanted, ABI_SCOPES));
}

static void choose_restrictions(struct landlock *landlock)
{
	landlock->wanted.files = rights_restricted(landlock);
	network_restricted(landlock);
	landlock->socket_paths = socket_paths_restricted(landlock);
	if (!needs_ruleset(landlock)) {
		landlock->wanted.ports = 0;
		if (landlock->socket_paths == SOCKET_PATHS_CONFINED)
			landlock->socket_paths = SOCKET_PATHS_WOULD_REFUSE;
	}
	if (landlock->socket_paths != SOCKET_PATHS_CONFINED)
		return;
	/* With no other right on files, FILE_REFER is handled only because it must be, and is granted everywhere. */
	if (landlock->wanted.files == FILE_REFER)
		landlock->wanted.files = 0;
	landlock->wanted.files |= FILE_RESOLVE_UNIX;
}

static void build(struct landlock *landlock)
{
	/* An older kernel takes a longer structure if the rest is zero. */
	landlock->ruleset = (int)RAW(landlock_create_ruleset, &landlock->held, sizeof landlock->held, 0);
	if (landlock->ruleset < 0) {
		landlock->error = landlock->ruleset;
		landlock->ruleset = -1;
		return;
	}
	if (landlock->held.files)
		grant_paths(landlock);
	if (landlock->held.files & FILE_RESOLVE_UNIX)
		sockets_grant(landlock);
	network_grant(landlock);
}

struct landlock *landlock_create(struct floor *floor)
{
	struct landlock *landlock = calloc(1, sizeof *landlock);

	if (landlock)
		landlock->clauses =
		        calloc(floor->policy->sections[SECTION_CLAUSES].count + 1, sizeof *landlock->clauses);
	if (!landlock || !landlock->clauses) {
		free(landlock);
		return NULL;
	}
	landlock->floor = floor;
	landlock->ruleset = -1;
	choose_restrictions(landlock);
	/* An outer filter may end the process for the mere question. */
	if (needs_ruleset(landlock))
		landlock->abi = landlock_abi();
	landlock->held = within_abi(landlock->wanted, landlock->abi);
	if (!is_empty(landlock->held))
		build(landlock);
	if (landlock->abi < 0 && floor->mode == FLOOR_STRICT)
		landlock->error = landlock->abi;
	if (floor->decisions.out_of_memory)
		landlock->error = -ENOMEM;
	return landlock;
}

void landlock_free(struct landlock **landlock)
{
	if (!*landlock)
		return;
	raw_close(&(*landlock)->ruleset);
	granted_free(*landlock);
	regions_free(*landlock);
	socket_directories_cut(*landlock, 0);
	free((*landlock)->socket_directories);
	for (uint32_t index = 0; (index = (*landlock)->clauses[index].next_refusal);)
		free((*landlock)->clauses[index].why_exposed);
	free((*landlock)->clauses);
	free(*landlock);
}

void landlock_grant_reading(struct landlock *landlock, int fd)
{
	ruleset_add_file(landlock, fd, FILE_READ);
}

void landlock_grant_listing(struct landlock *landlock, int fd)
{
	ruleset_add_file(landlock, fd, FILE_LIST);
}

void landlock_grant_creating(struct landlock *landlock, int fd)
{
	ruleset_add_file(landlock, fd, FILE_MAKE_REGULAR | FILE_WRITE);
}

int landlock_error(const struct landlock *landlock)
{
	return landlock->error;
}

int landlock_take_ruleset(struct landlock *landlock)
{
	int ruleset = landlock->ruleset;

	landlock->ruleset = -1;
	return ruleset;
}

int landlock_enforce(int ruleset, enum landlock_logging logging)
{
	/* By default the kernel logs refusals only until the next exec, and the program always comes after one. */
	unsigned flags = logging == LANDLOCK_LOG_REFUSALS ? RESTRICT_LOG_NEW_EXEC_ON : RESTRICT_LOG_SAME_EXEC_OFF;

	return (int)RAW(landlock_restrict_self, ruleset, landlock_abi() >= ABI_AUDIT ? flags : 0);
}
