/* Reads the paths of a call, as the `reaches` clauses of its row say. */
#include "policy/core/request/readers.h"

#include <errno.h>
#include <linux/fs.h>
#include <string.h>

struct path *request_next_path(struct request *request)
{
	struct path *path = &request->paths[request->path_count];
	path->task = request->task;
	path->directory = AT_FDCWD;
	path->follow = true;
	path->by_descriptor = false;
	path->access = 0;
	path->field = NO_FIELD;
	path->argument = NO_FIELD;
	path->resolve = 0;
	path->given_length = 0;
	path->state = PATH_NAMED;
	path->link_access = 0;
	path->type = 0;
	path->length = 0;
	path->given[0] = '\0';
	return path;
}

static uint32_t rule_flags(const struct request *request, const struct path_rule *rule)
{
	return rule->flags == NO_FIELD ? 0 : (uint32_t)request->arguments[rule->flags];
}

static bool may_be_empty(const struct request *request, const struct path_rule *rule)
{
	if (request->acts[0].operation == OP_open)
		return request->acts[0].fields[FIELD_open_flags] & O_EMPTYPATH;
	return rule->empty == EMPTY_ALWAYS || rule_flags(request, rule) & rule->empty;
}

static int read_text(const struct request *request, const struct path_rule *rule, struct path *path)
{
	uintptr_t source = request->arguments[rule->argument];
	if (!source && rule->null == NULL_PATH_SELF && path->directory != AT_FDCWD)
		return 0;
	if (!source && request->call == CALL_fanotify_mark) /* there, AT_FDCWD counts as a closed descriptor */
		return -EBADF;
	if (source || rule->null != NULL_PATH_EMPTY || !may_be_empty(request, rule)) {
		long length = request->task->read_string(request->task, path->given, source, sizeof path->given);
		if (length < 0)
			return (int)length;
		path->given_length = (size_t)length;
	}
	return path->given_length || may_be_empty(request, rule) ? 0 : -ENOENT;
}

static int read_path(struct request *request, const struct path_rule *rule)
{
	if (rule->null == NULL_PATH_NONE && !request->arguments[rule->argument])
		return 0;
	struct path *path = request_next_path(request);
	if (rule->directory != NO_FIELD)
		path->directory = (int)request->arguments[rule->directory];
	path->follow = rule->follow != !!(rule_flags(request, rule) & rule->flip);
	path->access = rule->access;
	path->field = rule->field;
	path->argument = rule->argument;

	int error = rule->argument == NO_FIELD ? 0 : read_text(request, rule, path);
	if (error)
		return error;
	path->by_descriptor = !path->given_length;
	request->path_count++;
	return 0;
}

static unsigned open_access(uint64_t flags)
{
	if (flags & O_PATH)
		return ACCESS_LOOKUP;
	unsigned access = (flags & O_ACCMODE) == O_WRONLY ? 0 : ACCESS_READ;
	return flags & (O_ACCMODE | O_TRUNC | OPEN_CREATES) ? access | ACCESS_WRITE : access;
}

/* The row gives every kind of access that an open can make. The flags say which this one makes. */
static void narrow_open(const struct request *request, struct path *path)
{
	uint64_t flags = request->acts[0].fields[FIELD_open_flags];
	path->access = open_access(flags);
	path->follow = !(flags & O_NOFOLLOW) && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
	if (request->call == CALL_openat2)
		path->resolve = request->how.resolve;
}

/* The source of a bind mount or a move is a path. For any other mount only the file system understands it. */
static int read_mount_source(struct request *request)
{
	uint64_t flags = request->acts[0].fields[FIELD_mount_flags];
	if ((flags & MS_MGC_MSK) == MS_MGC_VAL)
		flags &= ~(uint64_t)MS_MGC_MSK;
	if (flags & MS_REMOUNT || !(flags & (MS_BIND | MS_MOVE)))
		return 0;
	if (!request->arguments[0])
		return -EINVAL;
	static const struct path_rule source = {.argument = 0,
	                                        .directory = NO_FIELD,
	                                        .flags = NO_FIELD,
	                                        .field = NO_FIELD,
	                                        .access = ACCESS_READ | ACCESS_WRITE,
	                                        .follow = true};
	int error = read_path(request, &source);
	/* Another thread may have changed it between the two copies. */
	if (!error && request->string_count)
		memcpy(request->strings[0].bytes, request->paths[1].given, request->paths[1].given_length + 1);
	return error;
}

static void act_by_descriptor(struct request *request, enum operation_id operation)
{
	request->acts[0].operation = operation;
	if (!operation_access(operation)) {
		request->empty_argument = request->paths[0].argument;
		request->path_count = 0;
	}
}

int request_read_paths(struct request *request)
{
	const struct call_row *row = &call_rows[request->call];
	const struct path_rule *rules = &path_rules[row->first_path];
	/* What an empty path turns the call into, as newfstatat becomes fstat. */
	enum operation_id by_descriptor = rules->empty ? call_alternative(request->call) : OP_UNKNOWN;

	if (!(request->needs & NEED_PATHS) && !(by_descriptor && may_be_empty(request, rules)))
		return 0;
	if (rule_flags(request, rules) & rules->unless)
		return 0;
	if ((request->call == CALL_fchdir || request->call == CALL_fchroot) &&
	    (int)request->arguments[0] == FD_FAILFS_ROOT)
		return 0;
	for (unsigned i = 0; i < row->path_count; i++) {
		int error = read_path(request, &rules[i]);
		if (error)
			return error;
	}

	if (request->acts[0].operation == OP_open)
		narrow_open(request, &request->paths[0]);
	else if (by_descriptor && request->paths[0].by_descriptor)
		act_by_descriptor(request, by_descriptor);
	else if (request->call == CALL_renameat2 && request->acts[0].fields[FIELD_rename_flags] & RENAME_EXCHANGE)
		request->paths[1].access = request->paths[0].access;
	else if (request->call == CALL_mount)
		return read_mount_source(request);
	return 0;
}
