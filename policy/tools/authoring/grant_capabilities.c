/*
 * Drafts the `capabilities` statement, since a whitelist keeps none without it. A log does not show which capabilities
 * a call used, so they are inferred from what the call does.
 */
#include "policy/describe/call.h"
#include "policy/tools/authoring/capability_names.h"
#include "policy/tools/authoring/draft_steps.h"

#include <ctype.h>
#include <linux/capability.h>
#include <sys/stat.h>

#define FIRST_UNPRIVILEGED_PORT 1024
#define SOCKET_TYPE_BITS 0xf
#define KEEP(name) (UINT64_C(1) << CAP_##name)

/* Whether the file's mode gives root these rights without any capability. `rights` are bits of S_IRWXO. */
static bool mode_permits(const char *path, unsigned rights)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return true;
	return (status.st_mode >> (status.st_uid == 0 ? 6 : status.st_gid == 0 ? 3 : 0) & rights) == rights;
}

static uint64_t for_file(const struct path *path, enum operation_id operation)
{
	bool writes = path->access & ACCESS_WRITE, opens = operation == OP_open && path->state != PATH_MISSING;
	bool sets_owners_part = operation == OP_chmod || operation == OP_fchmod || operation == OP_utime;
	bool changes_directory =
	        writes && !opens && !sets_owners_part && operation != OP_chown && operation != OP_fchown;
	unsigned rights = (path->access & ACCESS_READ ? S_IROTH : 0) | (writes ? S_IWOTH : 0);
	bool permitted = !opens || mode_permits(path->resolved, rights);
	char directory[PATH_MAX];
	struct stat status;

	memcpy(directory, path->resolved, path->length + 1);
	for (char *slash; (slash = strrchr(directory, '/')) && slash > directory; changes_directory = false) {
		*slash = '\0';
		permitted &= mode_permits(directory, changes_directory ? S_IWOTH | S_IXOTH : S_IXOTH);
	}
	return (permitted ? 0
	        : writes  ? KEEP(DAC_OVERRIDE)
	                  : KEEP(DAC_READ_SEARCH)) |
	       (sets_owners_part && stat(path->resolved, &status) == 0 && status.st_uid ? KEEP(FOWNER) : 0);
}

/* A chown to root of a file that the program created needs no capability. SQLite and tar do that when run as root. */
static bool changes_owner(struct draft *draft, const struct request *request)
{
	uint32_t user = request->acts[0].fields[FIELD_chown_uid], group = request->acts[0].fields[FIELD_chown_gid];

	return (user && user != UINT32_MAX) || (group && group != UINT32_MAX) || !request->path_count ||
	       !was_made(draft, request->paths[0].resolved);
}

static uint64_t for_root(struct draft *draft, const struct request *request)
{
	switch (request->acts[0].operation) {
	case OP_setuid:
	case OP_setreuid:
	case OP_setresuid:
	case OP_setfsuid:
		return KEEP(SETUID);
	case OP_setgid:
	case OP_setregid:
	case OP_setresgid:
	case OP_setfsgid:
	case OP_setgroups:
		return KEEP(SETGID);
	case OP_chown:
	case OP_fchown:
		return changes_owner(draft, request) ? KEEP(CHOWN) : 0;
	case OP_kill:
		return draft->changes_user ? KEEP(KILL) : 0;
	case OP_chroot:
		return KEEP(SYS_CHROOT);
	case OP_mount:
	case OP_umount:
	case OP_pivot_root:
	case OP_setns:
	case OP_sethostname:
		return KEEP(SYS_ADMIN);
	case OP_settimeofday:
		return KEEP(SYS_TIME);
	default:
		return 0;
	}
}

/* The capabilities for sockets, which a user other than root may have been given too. */
static uint64_t for_socket(const struct request *request)
{
	const uint64_t *fields = request->acts[0].fields;
	unsigned port = address_is_inet(&request->address) ? address_port(&request->address) : 0;

	if (request->call == CALL_bind && port && port < FIRST_UNPRIVILEGED_PORT)
		return KEEP(NET_BIND_SERVICE);
	if (request->call != CALL_socket || fields[FIELD_socket_domain] == AF_NETLINK)
		return 0;
	bool is_raw = (fields[FIELD_socket_type] & SOCKET_TYPE_BITS) == SOCK_RAW;
	return is_raw || fields[FIELD_socket_domain] == AF_PACKET ? KEEP(NET_RAW) : 0;
}

static const char *statement_for(struct draft *draft, uint64_t wanted)
{
	char buffer[512];
	struct text text = TEXT_OVER(buffer);

	text_string(&text, "capabilities:");
	print_capabilities(&text, wanted, strlen("CAP_"), ", ");
	for (char *letter = buffer; *letter; letter++)
		*letter = (char)tolower(*letter);
	return workspace_copy(&draft->workspace, buffer, text.length);
}

void grant_capabilities(struct draft *draft)
{
	uint64_t wanted = 0;
	struct request request;

	for (size_t i = 0; i < draft->needs.count; i++) {
		if (!resolved_call_request(draft_need(draft, i), &request))
			continue;
		wanted |= for_socket(&request);
		if (draft_need(draft, i)->user != 0)
			continue;
		wanted |= for_root(draft, &request);
		for (unsigned file = 0; file < request.path_count; file++)
			wanted |= for_file(&request.paths[file], request.acts[0].operation);
	}
	if (wanted & KEEP(DAC_OVERRIDE))
		wanted &= ~KEEP(DAC_READ_SEARCH);
	wanted &= ~draft->compiler->image->settings.capabilities;
	if (wanted)
		add_grant(draft, (struct drafted_grant){TOPIC_CAPABILITIES, NULL, statement_for(draft, wanted),
		                                        "each grants some of root's privileges."});
}
