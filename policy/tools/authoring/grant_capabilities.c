/*
 * Drafts the `capabilities` statement, since a whitelist keeps none without it. The records that `detox learn` reads
 * say which capabilities a call has failed without. The others, and all of those in a stored log, are inferred from the
 * call.
 */
#include "policy/describe/call.h"
#include "policy/describe/capabilities.h"
#include "policy/tools/authoring/draft_steps.h"

#include <ctype.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_UNPRIVILEGED_PORT 1024
#define SOCKET_TYPE_BITS 0xf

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
	        : writes  ? CAPABILITY(DAC_OVERRIDE)
	                  : CAPABILITY(DAC_READ_SEARCH)) |
	       (sets_owners_part && stat(path->resolved, &status) == 0 && status.st_uid ? CAPABILITY(FOWNER) : 0);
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
		return CAPABILITY(SETUID);
	case OP_setgid:
	case OP_setregid:
	case OP_setresgid:
	case OP_setfsgid:
	case OP_setgroups:
		return CAPABILITY(SETGID);
	case OP_chown:
	case OP_fchown:
		return changes_owner(draft, request) ? CAPABILITY(CHOWN) : 0;
	case OP_kill:
		return draft->changes_user ? CAPABILITY(KILL) : 0;
	case OP_chroot:
		return CAPABILITY(SYS_CHROOT);
	case OP_mount:
	case OP_umount:
	case OP_pivot_root:
	case OP_setns:
	case OP_sethostname:
		return CAPABILITY(SYS_ADMIN);
	case OP_settimeofday:
		return CAPABILITY(SYS_TIME);
	default:
		return 0;
	}
}

/* The capabilities for sockets, which a user other than root may have been given too. */
static uint64_t for_socket(const struct request *request, uint32_t user)
{
	const uint64_t *fields = request->acts[0].fields;
	unsigned port = address_is_inet(&request->address) ? address_port(&request->address) : 0;

	if (request->call == CALL_bind && port && port < FIRST_UNPRIVILEGED_PORT)
		return CAPABILITY(NET_BIND_SERVICE);
	if (request->call != CALL_socket)
		return 0;
	if (fields[FIELD_socket_domain] == AF_NETLINK)
		return user == 0 ? capability_for_failure(request, 0, CAPABILITY(AUDIT_WRITE)) : 0;
	bool is_raw = (fields[FIELD_socket_type] & SOCKET_TYPE_BITS) == SOCK_RAW;
	return is_raw || fields[FIELD_socket_domain] == AF_PACKET ? CAPABILITY(NET_RAW) : 0;
}

static void note_capabilities(struct draft *draft, uint64_t capabilities, enum operation_id operation)
{
	for (uint64_t new = capabilities & ~draft->capabilities; new; new &= new - 1)
		draft->capability_users[__builtin_ctzll(new)] = operation;
	draft->capabilities |= capabilities;
}

void observe_capabilities(struct draft *draft, const struct log_record *record)
{
	note_capabilities(draft, record->capabilities, call_spelling(record->call.call)->operation);
}

/* No trial shows these: access() uses root's permitted capabilities, and chmod() leaves a bit out without failing. */
static uint64_t for_silent_call(const struct request *request)
{
	const struct act *act = request->acts;
	const char *path = request->path_count ? request->paths[0].resolved : "";
	struct stat status;

	if (act->operation == OP_access && !mode_permits(path, act->fields[FIELD_access_mode] & S_IRWXO))
		return act->fields[FIELD_access_mode] == R_OK ? CAPABILITY(DAC_READ_SEARCH) : CAPABILITY(DAC_OVERRIDE);
	if ((act->operation == OP_chmod || act->operation == OP_fchmod) && act->fields[FIELD_chmod_mode] & S_ISGID)
		return stat(path, &status) == 0 && status.st_gid ? CAPABILITY(FSETID) : 0;
	return 0;
}

static uint64_t inferred(struct draft *draft, const struct resolved_call *call, const struct request *request)
{
	uint64_t wanted = for_socket(request, call->user) |
	                  (call->user == 0 ? for_root(draft, request) | for_silent_call(request) : 0);

	if (draft->is_learning)
		return wanted & ~(CAPABILITY(CHOWN) | CAPABILITY(NET_BIND_SERVICE));
	for (unsigned file = 0; call->user == 0 && file < request->path_count; file++)
		wanted |= for_file(&request->paths[file], request->acts[0].operation);
	return wanted;
}

/* It names the call that needs each, unless the two have one name. */
static const char *review_of(struct draft *draft, uint64_t wanted)
{
	char buffer[1024];
	struct text text = TEXT_OVER(buffer);

	text_string(&text, "each grants some of root's privileges");
	for (uint64_t left = wanted; left; left &= left - 1) {
		const char *call = operation_info(draft->capability_users[__builtin_ctzll(left)])->name;
		size_t start = text.length;

		text_string(&text, "; ");
		capabilities_print(&text, left & -left);
		if (strcmp(buffer + start + strlen("; "), call) == 0)
			text.length = start;
		else
			text_format(&text, " for %s", call);
	}
	return workspace_format(&draft->workspace, "%.*s.", (int)text.length, buffer);
}

void grant_capabilities(struct draft *draft)
{
	char buffer[512];
	struct text statement = TEXT_OVER(buffer);
	struct request request;

	for (size_t i = 0; i < draft->needs.count; i++)
		if (resolved_call_request(draft_need(draft, i), &request))
			note_capabilities(draft, inferred(draft, draft_need(draft, i), &request),
			                  request.acts[0].operation);

	/* A reload or a stop is passed on to workers that have another user, even if this run has shown neither. */
	if (draft->service.is_daemon && draft->capabilities & CAPABILITY(SETUID) && draft->has_used[OP_clone])
		note_capabilities(draft, CAPABILITY(KILL), OP_kill);

	uint64_t kept = draft->compiler->image->settings.capabilities, wanted = draft->capabilities & ~kept;

	if ((wanted | kept) & CAPABILITY(DAC_OVERRIDE))
		wanted &= ~CAPABILITY(DAC_READ_SEARCH);
	text_string(&statement, "capabilities:");
	capabilities_print(&statement, wanted);
	if (wanted)
		add_statement(draft, TOPIC_CAPABILITIES, workspace_copy(&draft->workspace, buffer, statement.length),
		              review_of(draft, wanted));
}
