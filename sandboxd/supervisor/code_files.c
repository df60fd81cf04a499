#include "sandboxd/supervisor/code_files.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "policy/core/request/kernel_flags.h"
#include "policy/core/request/resolve.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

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

/* Why a caller may have a file. */
enum title {
	TITLE_NONE,
	TITLE_READ,
	TITLE_EXECUTE,
};

static enum title title_to(struct caller *caller, const struct stat *status)
{
	static const char empty[] = "";
	const uint64_t subject = (uint64_t)LENT_SUBJECT;

	if (same_file(status, &supervisor.given.loader))
		return TITLE_READ;
	caller->regions[caller->region_count++] = (struct iovec){(void *)empty, sizeof empty};

	bool may_execute = permits(caller, CALL_execveat,
	                           (const uint64_t[CALL_ARGUMENTS]){subject, (uintptr_t)empty, 0, 0, AT_EMPTY_PATH});

	caller->witness.in_loader = true;
	if (permits(caller, CALL_openat, (const uint64_t[CALL_ARGUMENTS]){subject, (uintptr_t)empty, O_EMPTYPATH}))
		return TITLE_READ;
	return may_execute && status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH) ? TITLE_EXECUTE : TITLE_NONE;
}

/* A rule that refuses only `open` leaves every file to be executed, and that must not show one that holds data. */
static int only_if_program(int fd)
{
	char start[SELFMAG] = {0};

	if (fd < 0 || (read(fd, start, sizeof start) >= 0 && lseek(fd, 0, SEEK_SET) == 0 &&
	               (memcmp(start, ELFMAG, SELFMAG) == 0 || memcmp(start, "#!", 2) == 0)))
		return fd;
	close(fd);
	return -ENOEXEC;
}

void serve_reopen(struct caller *caller)
{
	int subject = packet_descriptor(&caller->request, LENT_SUBJECT);
	struct stat status;

	if (fstat(subject, &status) < 0 || !S_ISREG(status.st_mode) || task_is_kept_from(&caller->task, subject))
		return;

	enum title title = title_to(caller, &status);

	if (title == TITLE_NONE)
		return;

	/* See check_with_kernel() in executable.c. The caller's own Landlock ruleset may refuse to execute the file. */
	bool executes = title == TITLE_EXECUTE || caller_header(caller)->flags & FLAG_EXECUTES;
	long error = executes ? RAW(execveat, subject, "", -1L, NULL, AT_EMPTY_PATH) : 0;
	int fd = error == -EACCES || error == -ETXTBSY ? (int)error : open_again(&caller->task, subject, O_RDONLY);

	caller_reply_descriptor(caller, title == TITLE_EXECUTE ? only_if_program(fd) : fd);
}
