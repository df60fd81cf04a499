#include "sandboxd/supervisor/code_files.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/request/resolve.h"

#include <errno.h>

void serve_name(struct caller *caller)
{
	int subject = packet_descriptor(&caller->request, LENT_SUBJECT);
	long length = name_of(&caller->task, subject < 0 ? packet_descriptor(&caller->request, AT_FDCWD) : subject,
	                      caller->output);

	caller_reply(caller, length);
	if (length > 0)
		packet_add(&caller->reply, PART_ARGUMENT, 0, caller->output, (size_t)length + 1);
}

/* Whether the policy permits this call, whose path is empty and so stands for the subject. */
static bool permits(struct caller *caller, enum call_id call, const uint64_t arguments[CALL_ARGUMENTS])
{
	const char *argv[PIECE_ARGV_LIMIT + 1] = {0};
	struct request request;

	for (unsigned i = 0; i < PIECE_ARGV_LIMIT; i++)
		argv[i] = packet_string(&caller->request, PART_ARGUMENT, PIECE_ARGV + i);
	if (request_read(&request, &caller->task, call, arguments, NEED_ALL) < 0 || request_resolve(&request) < 0)
		return false;
	request.argv = argv;
	/* The runtime's own open has no flag that a rule would have to expect. */
	if (call == CALL_openat)
		request.acts[0].fields[FIELD_open_flags] = O_RDONLY | O_CLOEXEC;
	return action_permits(caller_judge(caller, &request).action);
}

static bool is_code(struct caller *caller, const struct stat *status)
{
	static const char empty[] = "";
	const uint64_t subject = (uint64_t)LENT_SUBJECT;

	caller->regions[caller->region_count++] = (struct iovec){(void *)empty, sizeof empty};
	if (same_file(status, &supervisor.given.loader) ||
	    permits(caller, CALL_execveat,
	            (const uint64_t[CALL_ARGUMENTS]){subject, (uintptr_t)empty, 0, 0, AT_EMPTY_PATH}))
		return true;
	caller->witness.in_loader = true;
	return permits(caller, CALL_openat, (const uint64_t[CALL_ARGUMENTS]){subject, (uintptr_t)empty, O_EMPTYPATH});
}

void serve_reopen(struct caller *caller)
{
	int subject = packet_descriptor(&caller->request, LENT_SUBJECT);
	struct stat status;

	if (fstat(subject, &status) < 0 || !S_ISREG(status.st_mode) || task_is_kept_from(&caller->task, subject) ||
	    !is_code(caller, &status))
		return;

	/* See check_with_kernel() in executable.c. The caller's own Landlock ruleset may refuse to execute the file. */
	long error =
	        caller_header(caller)->flags & FLAG_EXECUTES ? RAW(execveat, subject, "", -1L, NULL, AT_EMPTY_PATH) : 0;

	caller_reply_descriptor(caller, error == -EACCES || error == -ETXTBSY
	                                        ? (int)error
	                                        : open_again(&caller->task, subject, O_RDONLY));
}
