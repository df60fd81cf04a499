/* Drafts what a run has not shown but a later one is likely to need: the calls that go with those that it has made. */
#include "policy/tools/authoring/draft_steps.h"
#include "policy/tools/authoring/pattern_text.h"
#include "policy/tools/tables/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* None of these reaches anything but what the first call has given. A send to an address needs `connect` too. */
#define ON_SOCKETS "shutdown, getsockname, getpeername, getsockopt, setsockopt, recvfrom, recvmsg, sendto, sendmsg"

#define LOGINS "/var/log/wtmp"
#define FAILED_LOGINS "/var/log/btmp"

static const struct {
	uint16_t operation;
	enum topic topic;
	const char *calls;
} companions[] = {
        {OP_accept, TOPIC_NETWORK, ON_SOCKETS},
        {OP_connect, TOPIC_NETWORK, ON_SOCKETS},
        {OP_socketpair, TOPIC_NETWORK, ON_SOCKETS},
        {OP_listen, TOPIC_NETWORK, "accept, " ON_SOCKETS},
        {OP_shmget, TOPIC_CALLS, "shmat, shmdt, shmctl"},
        {OP_semget, TOPIC_CALLS, "semop, semctl"},
        {OP_msgget, TOPIC_CALLS, "msgsnd, msgrcv, msgctl"},
        {OP_mq_open, TOPIC_CALLS, "mq_timedsend, mq_timedreceive, mq_notify, mq_getsetattr"},
        {OP_io_setup, TOPIC_CALLS, "io_submit, io_cancel, io_getevents, io_destroy"},
        {OP_mlock, TOPIC_CALLS, "munlock"},
        {OP_mlockall, TOPIC_CALLS, "munlockall"},
};

/* A call that the policy has a rule for already is left alone. */
static bool lacks_rule(const struct draft *draft, const char *name)
{
	enum call_id call = operation_info(name_covers(call_name_find(name))[0])->classic;
	const struct policy_image *image = draft->compiler->image;

	return !image->clauses[call_spelling(call)->operation].first;
}

static void grant_list(struct draft *draft, enum topic topic, const char *calls)
{
	char *rest = workspace_copy(&draft->workspace, calls, strlen(calls));

	for (const char *name; (name = strsep(&rest, ", "));)
		if (*name && lacks_rule(draft, name))
			add_grant(draft, (struct drafted_grant){.topic = topic, .head = "", .item = name});
}

static bool is_unlisted(struct draft *draft, const char *path)
{
	const struct resolved_call use = {.call = CALL_openat,
	                                  .arguments = {AT_FDCWD},
	                                  .strings = {NULL, path},
	                                  .files = {{path, true, S_IFREG}},
	                                  .file_count = 1,
	                                  .program = draft->program};
	struct request request;

	return resolved_call_request(&use, &request) && resolved_call_judge(draft->compiler, &use, &request).rule == 0;
}

/* A daemon loads its modules when it first needs them. */
static void grant_own_package(struct draft *draft)
{
	size_t length = package_length(draft->program);
	char *package = workspace_copy(&draft->workspace, draft->program, length);

	if (length && is_unlisted(draft, workspace_format(&draft->workspace, "%s/module", package)))
		add_grant(draft, (struct drafted_grant){.topic = TOPIC_READ,
		                                        .head = "@path-read(",
		                                        .item = tree_pattern(&draft->workspace, package)});
}

void grant_companions(struct draft *draft)
{
	for (size_t i = 0; i < COUNT(companions); i++)
		if (draft->has_used[companions[i].operation])
			grant_list(draft, companions[i].topic, companions[i].calls);
	/* The failed logins are recorded beside the others. */
	if (use_of(draft, LOGINS) & ACCESS_WRITE && is_unlisted(draft, FAILED_LOGINS))
		add_grant(draft, (struct drafted_grant){.topic = TOPIC_WRITE,
		                                        .head = "@path-write(",
		                                        .item = "\"" FAILED_LOGINS "\""});
	if (draft->service.is_daemon)
		grant_own_package(draft);
}

/* A name in the temporary directory that is random throughout, so that a pattern for it would match other programs'. */
static bool is_wholly_random(struct draft *draft, const struct resolved_call *call)
{
	const char *directory = getenv("TMPDIR") ?: "/tmp", *path = call->files[0].path;
	size_t name = strlen(directory) + 1;
	struct shape shape;

	if (call->file_count != 1 || !lies_below(path, directory))
		return false;
	shape_of(draft, path, &shape);
	return shape.length > name && !memchr(shape.open + name, false, shape.length - name);
}

/* The private folder belongs to the user that detox starts the program as. */
void grant_temporary_folder(struct draft *draft)
{
	const struct resolved_call **needs = draft->needs.items;
	uint32_t kept = 0;

	if (!draft->is_new || !draft->service.is_daemon || draft->service.user_count > 1)
		return;
	add_statement(draft, TOPIC_INCLUDES, "private:tmp", NULL);
	for (uint32_t i = 0; i < draft->needs.count; i++)
		if (!is_wholly_random(draft, needs[i]))
			needs[kept++] = needs[i];
	draft->needs.count = kept;
}
