/*
 * Finds the --ro or --rw that would allow a call on files. It names the file itself, which is the least that will do,
 * and for a new name its directory, since an option's path must exist.
 */
#include "policy/core/eval/refusal.h"
#include "policy/core/request/resolve.h"
#include "sandboxd/records/hint_draft.h"

#include <string.h>
#include <unistd.h>

static bool creates(const struct request *request, unsigned index)
{
	enum operation_id operation = request->acts[0].operation;
	enum reach reach = request_reach(request, index);

	return reach == REACH_CREATE ||
	       (reach == REACH_ENTRY && (index || operation == OP_mkdir || operation == OP_mknod ||
	                                 operation == OP_symlink || operation == OP_bind));
}

bool lacks_its_file(const struct request *request)
{
	for (unsigned i = 0; i < request->path_count; i++)
		if (request->paths[i].state == PATH_MISSING && !creates(request, i))
			return true;
	return false;
}

/* Whether the call would fail with EEXIST. */
static bool finds_name_taken(const struct request *request, unsigned index)
{
	const struct act *act = request->acts;

	return request->paths[index].state == PATH_EXISTS && creates(request, index) && act->operation != OP_rename &&
	       (act->operation != OP_open || act->fields[FIELD_open_flags] & O_EXCL);
}

static bool lies_within(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return length && strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

/* A program could make a refused call just to have the user paste such a grant. */
static bool is_too_wide(const struct settings *settings, const char *path)
{
	static const char system[][10] = {"/",     "/bin", "/boot", "/dev", "/etc", "/home",    "/lib",     "/proc",
	                                  "/root", "/run", "/sbin", "/sys", "/usr", "/usr/bin", "/usr/lib", "/var"};
	const char *home = settings->hints.home;

	for (size_t i = 0; i < COUNT(system); i++)
		if (strcmp(path, system[i]) == 0)
			return true;
	return lies_within(home, path) || strncmp(home, path, sizeof settings->hints.home - 1) == 0;
}

/* Whether the path would name the same file in another run. */
static bool has_lasting_name(const struct policy_image *policy, const char *path)
{
	bool is_of_process = lies_within(path, "/proc/self") || lies_within(path, "/proc/thread-self") ||
	                     (strncmp(path, "/proc/", 6) == 0 && path[6] >= '0' && path[6] <= '9');

	return path[0] == '/' && !is_of_process &&
	       !lies_within(path, image_string(policy, policy->settings.private_parent));
}

/* Makes the scratch request the call as if it named only this path. */
static struct path *isolate(const struct hint_draft *draft, const struct path *path)
{
	memcpy(draft->scratch, draft->record->request, offsetof(struct request, paths));
	draft->scratch->path_count = 1;
	draft->scratch->string_count = 0;
	draft->scratch->paths[0] = *path;
	return draft->scratch->paths;
}

static struct verdict judge_scratch(const struct hint_draft *draft)
{
	return policy_judge(draft->record->settings->policy, draft->scratch, draft->witness);
}

/* Makes the path lead to the first `length` bytes of its resolved name, through any link. False if nothing is there. */
static bool move_to(struct path *path, size_t length)
{
	struct pin pin;

	memcpy(path->given, path->resolved, length);
	path->given[length] = '\0';
	path->given_length = length;
	path->directory = AT_FDCWD;
	path->follow = true;
	path->by_descriptor = false;
	path->resolve = 0;
	path->state = PATH_NAMED;
	if (path_pin(path, REACH_FILE, &pin, NULL))
		return false;
	pin_release(&pin);
	return path->state == PATH_EXISTS;
}

static size_t directory_length(const struct path *path)
{
	const char *slash = strrchr(path->resolved, '/');

	return slash && slash > path->resolved ? (size_t)(slash - path->resolved) : 1;
}

/* Some programs make the deepest directory first, and would go on to its parents after an ENOENT. */
static bool move_to_directory(struct path *path, bool may_climb)
{
	for (size_t length = directory_length(path); !move_to(path, length); length = directory_length(path))
		if (!may_climb || path->state != PATH_MISSING || directory_length(path) >= length)
			return false;
	return path->type == S_IFDIR;
}

/* What the file's own permissions must allow, as a mode of access(). */
static uint32_t needed_mode(const struct act *act, const struct path *path)
{
	if (act->operation == OP_access)
		return act->fields[FIELD_access_mode] & (R_OK | W_OK | X_OK);
	if (path->access & ACCESS_EXEC || act->operation == OP_chdir)
		return X_OK;
	if (path->access & ACCESS_LOOKUP || (act->operation != OP_open && act->operation != OP_truncate))
		return F_OK;
	return (path->access & ACCESS_READ ? R_OK : 0) | (path->access & ACCESS_WRITE ? W_OK : 0);
}

static void require(struct hint_file *file, const char *path, size_t length, uint32_t mode)
{
	file->mode = mode;
	if (mode != F_OK)
		memcpy(file->path, path, length);
}

/* The option for a link grants its target, and lets the link itself be read. */
static bool link_will_do(const struct hint_draft *draft, const struct path *link)
{
	struct path *target = isolate(draft, link);

	return !(link->access & ACCESS_WRITE) && move_to(target, link->length) &&
	       !is_too_wide(draft->record->settings, target->resolved);
}

static const char *verb_for(const struct request *request, const struct path *path)
{
	enum operation_id operation = request->acts[0].operation;

	if (path->state == PATH_MISSING)
		return "create";
	if (operation == OP_unlink || operation == OP_rmdir)
		return "remove";
	return path->access & ACCESS_WRITE ? "change" : path->access & ACCESS_EXEC ? "run" : "read";
}

/* Leaves the path to grant in the scratch request. */
static enum advice find_grant(struct hint_draft *draft, unsigned index, struct verdict verdict)
{
	const struct request *request = draft->record->request;
	const struct settings *settings = draft->record->settings;
	const struct path *path = &request->paths[index];
	struct hint_file *file = &draft->hint->files[index];
	bool is_new = path->state == PATH_MISSING;
	bool is_entry = request_reach(request, index) == REACH_ENTRY;
	/* The floor lets no granted directory itself be removed or renamed. */
	bool needs_directory =
	        is_new || (is_entry && path->type == S_IFDIR) || (path->type == S_IFLNK && !link_will_do(draft, path));
	struct path *grant = isolate(draft, path);

	if (path->resolved[0] != '/')
		return ADVICE_NONE;
	if (needs_directory && !move_to_directory(grant, request->acts[0].operation == OP_mkdir))
		return ADVICE_SILENCE;
	if (is_new || is_entry)
		require(file, grant->resolved, needs_directory ? grant->length : directory_length(grant), W_OK | X_OK);
	else
		require(file, path->resolved, path->length, needed_mode(request->acts, path));
	/* Of the options, the one on the deepest path decides, so a grant from above lifts nothing. */
	if (needs_directory && verdict.result == -EROFS && is_rule_of_option(settings, verdict) &&
	    judge_scratch(draft).rule != verdict.rule)
		return ADVICE_NONE;
	if (!has_lasting_name(settings->policy, grant->resolved))
		return ADVICE_NONE;
	return is_too_wide(settings, grant->resolved) ? ADVICE_TOO_WIDE : ADVICE_OPTION;
}

/* Whether a grant of the path has any say in the call. */
static bool grants_govern(const struct policy_image *policy, const struct act *act, const struct path *path)
{
	const struct clause grant = {.rule = policy_plan(policy, CALL_exit_group)->verdict.rule,
	                             .access = path->access};

	return (act->operation != OP_ioctl || path->type == S_IFREG || path->type == S_IFDIR) &&
	       clause_governs(policy, &grant, act->operation, path->access);
}

/* The new name comes first, since its directory may hold the old one. */
enum advice advise_on_files(struct hint_draft *draft)
{
	const struct record *record = draft->record;
	const struct request *request = record->request;
	const struct path *grant = draft->scratch->paths;
	char granted[PATH_MAX] = "";

	for (unsigned i = request->path_count; i-- > 0;) {
		const struct path *path = &request->paths[i];

		if (path->state == PATH_NAMED || finds_name_taken(request, i))
			return ADVICE_SILENCE;
		if (!grants_govern(record->settings->policy, request->acts, path))
			return ADVICE_NONE;
		isolate(draft, path);

		struct verdict verdict = judge_scratch(draft);

		if (!verdict_is_refusal(verdict))
			continue;

		enum advice advice = find_grant(draft, i, verdict);

		if (advice != ADVICE_SILENCE && hint_blames_option(draft, verdict)) {
			draft->deed.length = 0;
			hint_set_deed(draft, verb_for(request, path), path->resolved, path->length);
			return ADVICE_DENIED;
		}
		if (advice == ADVICE_OPTION && verdict.result != -EROFS && lies_within(grant->resolved, granted))
			continue;
		if (advice != ADVICE_OPTION)
			draft->deed.length = draft->option.length = 0;
		else
			text_format(&draft->option, "%s--%s ", granted[0] ? " " : "",
			            path->access & ACCESS_WRITE ? "rw" : "ro");
		hint_set_deed(draft, verb_for(request, path), path->resolved, path->length);
		print_shell_word(&draft->option, grant->resolved, grant->length);
		if (advice != ADVICE_OPTION)
			return advice;
		memcpy(granted, grant->resolved, grant->length + 1);
	}
	if (record->verdict.reason != REASON_NEW_NAME || granted[0])
		return granted[0] ? ADVICE_OPTION : ADVICE_NONE;
	hint_set_deed(draft, "give a new name to", request->paths[0].resolved, request->paths[0].length);
	return hint_blames_option(draft, record->verdict) ? ADVICE_DENIED : ADVICE_NONE;
}
