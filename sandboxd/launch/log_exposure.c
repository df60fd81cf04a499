#include "sandboxd/launch/log_exposure.h"

#include "guards/floor/certain_rights.h"
#include "policy/core/eval/regex.h"
#include "policy/core/request/resolve.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A caller that no rule names. Native code can skip a handler, so this one has been through them all. */
struct stranger {
	struct witness witness;
	pcre2_code **codes; /* or NULL if they could not be decoded */
};

static uint32_t own_user(struct witness *witness UNUSED)
{
	return geteuid();
}

static enum answer never_called(struct witness *witness UNUSED, enum relation relation UNUSED, uint32_t place UNUSED)
{
	return ANSWER_NO;
}

static enum answer matches(struct witness *witness, uint32_t regex, const char *subject, size_t length)
{
	pcre2_code **codes = ((struct stranger *)witness)->codes;

	return codes ? regex_match(codes, NULL, regex, subject, length) : ANSWER_UNKNOWN;
}

static bool has_met_all(struct witness *witness UNUSED, uint32_t handler UNUSED)
{
	return true;
}

/* Native code can pass for any caller, so a rule that permits the call for some callers counts too. */
static bool permits_some_caller(const struct policy_image *policy, const struct request *request,
                                struct verdict refusal)
{
	const struct path *path = request->paths;
	struct clause_list all = clauses_on_files(policy), reaching = {0};
	bool permits = false;

	if (all.numbers)
		reaching = clauses_reaching(policy, all, (struct spot){{path->resolved, path->length}, path->type});
	for (size_t i = 0; i < reaching.count; i++) {
		const struct clause *clause = image_clause(policy, reaching.numbers[i]);
		const struct rule *rule = image_rule(policy, clause->rule);

		permits |= rule->conditions && action_permits(rule->action) && clause->access & ACCESS_WRITE &&
		           (clause->operation == OP_ANY_PATH || clause->operation == request->acts[0].operation) &&
		           (!refusal.rule || clause->rule < refusal.rule);
	}
	free(all.numbers);
	free(reaching.numbers);
	return permits;
}

static bool may_be_permitted(const struct policy_image *policy, const struct request *request, struct witness *witness)
{
	FOR_EACH_LAYER (layer, policy) {
		struct verdict verdict = policy_judge(layer.policy, request, witness);

		if (!action_permits(verdict.action) && !permits_some_caller(layer.policy, request, verdict))
			return false;
	}
	return true;
}

/* The first thing that the policy lets the sandbox do to the file, or NULL. */
static const char *permitted_change(const struct policy_image *policy, struct witness *witness, const char *path)
{
	char neighbour[PATH_MAX + 1];
	const uint64_t here = (uint64_t)AT_FDCWD, log = (uintptr_t)path, other = (uintptr_t)neighbour;
	const struct {
		const char *verb;
		enum call_id call;
		uint64_t arguments[CALL_ARGUMENTS];
	} changes[] = {
	        {"write", CALL_openat, {here, log, O_WRONLY}},
	        {"write", CALL_openat, {here, log, O_RDWR}},
	        {"write", CALL_openat, {here, log, O_WRONLY | O_CREAT | O_APPEND, 0600}},
	        {"write", CALL_openat, {here, log, O_WRONLY | O_CREAT | O_TRUNC, 0600}},
	        {"truncate", CALL_truncate, {log}},
	        {"remove", CALL_unlinkat, {here, log}},
	        {"rename", CALL_renameat2, {here, log, here, other}},
	        {"replace", CALL_renameat2, {here, other, here, log}},
	};
	static struct request request;

	snprintf(neighbour, sizeof neighbour, "%s~", path);
	for (size_t i = 0; i < COUNT(changes); i++) {
		if (request_read(&request, &plain_task, changes[i].call, changes[i].arguments, NEED_ALL) ||
		    request_resolve(&request))
			continue;

		if (may_be_permitted(policy, &request, witness))
			return changes[i].verb;
	}
	return NULL;
}

static const char *permitted_to_stranger(const struct policy_image *policy, const char *path)
{
	int32_t count = (int32_t)policy->regex_count;
	pcre2_code **codes = count ? calloc(policy->regex_count, sizeof(pcre2_code *)) : NULL;
	bool is_decoded =
	        codes && pcre2_serialize_decode(codes, count, image_section(policy, SECTION_REGEXES), NULL) == count;
	struct stranger stranger = {
	        {.program = "", .user = own_user, .called = never_called, .regex = matches, .has_met = has_met_all},
	        is_decoded ? codes : NULL};
	const char *verb = permitted_change(policy, &stranger.witness, path);

	while (is_decoded && count--)
		pcre2_code_free(codes[count]);
	free(codes);
	return verb;
}

/* Another descriptor that writes the same file and outlasts an exec, or -1. */
static int inherited_copy(int log, const struct stat *file)
{
	DIR *descriptors = opendir("/proc/self/fd");
	struct stat status;
	int found = -1;

	for (const struct dirent *entry; descriptors && found < 0 && (entry = readdir(descriptors));) {
		int fd = *entry->d_name == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);

		if (fd != log && fstat(fd, &status) == 0 && status.st_dev == file->st_dev &&
		    status.st_ino == file->st_ino && !fcntl(fd, F_GETFD) &&
		    (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			found = fd;
	}
	if (descriptors)
		closedir(descriptors);
	return found;
}

void log_warn_if_exposed(const struct policy_image *policy, int log)
{
	char link[32], path[PATH_MAX], shown[PATH_MAX];
	struct text name = TEXT_OVER(shown);
	struct stat file;

	/* A device keeps no records to change. */
	if (fstat(log, &file) < 0 || S_ISCHR(file.st_mode))
		return;
	snprintf(link, sizeof link, "/proc/self/fd/%d", log);

	size_t length = (size_t)larger(readlink(link, path, sizeof path - 1), 0);

	path[length] = '\0';
	text_escaped(&name, path, length);

	int copy = inherited_copy(log, &file);
	const char *verb = copy < 0 && *path == '/' ? permitted_to_stranger(policy, path) : NULL;

	if (copy >= 0)
		fprintf(stderr,
		        "detox: warning: the program inherits the log as descriptor %d, and so can forge records\n",
		        copy);
	else if (verb)
		fprintf(stderr,
		        "detox: warning: the policy lets the program %s the log, and so forge or erase records; "
		        "refuse it with @path-write(\"%s\"):errno(EACCES)\n",
		        verb, shown);
}
