#include "sandboxd/supervisor/caller.h"

#include "policy/core/paths/naming.h"
#include "sandboxd/supervisor/own_files.h"

#include <errno.h>
#include <string.h>

static const struct caller *caller_of(const struct task *task)
{
	return (const struct caller *)task;
}

/* The bytes that stand for the caller's from this address on, and how many there are. */
static struct iovec memory_at(const struct caller *caller, uintptr_t address, size_t least)
{
	for (const struct iovec *region = caller->regions; region < caller->regions + caller->region_count; region++) {
		size_t offset = address - (uintptr_t)region->iov_base;

		if (offset < region->iov_len)
			return (struct iovec){(void *)address, region->iov_len - offset};
	}
	if (caller_header(caller)->kind == REQUEST_CALL)
		return (struct iovec){0};
	for (const struct part *part = NULL; (part = packet_next(&caller->request, part));) {
		size_t offset = address - part->key;

		if (part->kind == PART_MEMORY && offset < part->size && part->size - offset >= least)
			return (struct iovec){(char *)part_bytes(part) + offset, part->size - offset};
	}
	return (struct iovec){0};
}

static int read_memory(const struct task *task, void *to, uintptr_t from, size_t size)
{
	struct iovec bytes = memory_at(caller_of(task), from, size);

	if (bytes.iov_len < size)
		return -EFAULT;
	if (size)
		memcpy(to, bytes.iov_base, size);
	return 0;
}

static long read_string(const struct task *task, char *to, uintptr_t from, size_t size)
{
	struct iovec bytes = memory_at(caller_of(task), from, 1);
	size_t length = bytes.iov_len ? strnlen(bytes.iov_base, smaller(bytes.iov_len, size)) : 0;

	if (length == size || length == bytes.iov_len)
		return length == size ? -ENAMETOOLONG : -EFAULT;
	memcpy(to, bytes.iov_base, length + 1);
	return (long)length;
}

static int write_nothing(const struct task *task UNUSED, uintptr_t to UNUSED, const void *from UNUSED,
                         size_t size UNUSED)
{
	return 0;
}

static int lent_descriptor(const struct task *task, int fd)
{
	return fd >= 0 || fd == AT_FDCWD || fd == LENT_SUBJECT ? packet_descriptor(&caller_of(task)->request, fd)
	                                                       : -EBADF;
}

static int root(const struct task *task)
{
	return caller_of(task)->root;
}

static size_t root_name(const struct task *task, const char **name)
{
	*name = caller_of(task)->root_name;
	return caller_of(task)->root_length;
}

static int program(const struct task *task)
{
	int fd = packet_descriptor(&caller_of(task)->request, LENT_PROGRAM);

	return fd < 0 ? -1 : fd;
}

static uint32_t user(const struct task *task)
{
	return caller_of(task)->identity.users[ID_EFFECTIVE];
}

static bool ids_differ(const struct task *task)
{
	const struct identity *identity = &caller_of(task)->identity;

	return identity->users[ID_REAL] != identity->users[ID_EFFECTIVE] ||
	       identity->groups[ID_REAL] != identity->groups[ID_EFFECTIVE];
}

static int proc(const struct task *task UNUSED)
{
	return supervisor.proc;
}

static bool is_confined_to(const struct task *task, const struct stat *directory)
{
	return token_confines_to(caller_of(task)->token, directory);
}

static struct caller *caller_asked(struct witness *witness)
{
	return (struct caller *)((char *)witness - offsetof(struct caller, witness));
}

static struct turn claimed(struct witness *witness, unsigned question, uint32_t subject)
{
	struct caller *caller = caller_asked(witness);
	const struct part *part = packet_find(&caller->request, PART_ANSWER, answer_key(question, subject));

	if (part && part->size == sizeof(struct turn))
		return *(const struct turn *)part_bytes(part);
	/* A handler's own call has no place in the program, and goes to no other handler. */
	if (caller_header(caller)->flags & FLAG_IN_HANDLER)
		return (struct turn){.ordinal = question == QUESTION_HAS_MET, .die = DIE_FACES};
	caller->lacks_answer = true;
	return (struct turn){0};
}

static enum answer called(struct witness *witness, enum relation relation, uint32_t place)
{
	return (enum answer)smaller(claimed(witness, relation, place).ordinal, ANSWER_UNKNOWN);
}

static struct turn turn(struct witness *witness, uint32_t counter)
{
	return claimed(witness, QUESTION_TURN, counter);
}

static bool has_met(struct witness *witness, uint32_t handler)
{
	return claimed(witness, QUESTION_HAS_MET, handler).ordinal;
}

static uint32_t witness_user(struct witness *witness)
{
	return user(&caller_asked(witness)->task);
}

static enum answer matches(struct witness *witness UNUSED, uint32_t regex, const char *subject, size_t length)
{
	return regex_match(supervisor.regexes, NULL, regex, subject, length);
}

static bool has_resolved(struct witness *witness UNUSED, const char *pattern, const uint8_t ip[16])
{
	return supervisor.given.hosts && host_table_has(supervisor.given.hosts, pattern, ip);
}

/* A caller that has been in a chroot must lend a root. It may be any directory that the caller can reach. */
static int take_root(struct caller *caller)
{
	int lent = packet_descriptor(&caller->request, LENT_ROOT);
	long length = lent < 0 ? 1 : name_of(&caller->task, lent, caller->root_name);

	if (length <= 0 || (lent < 0 && caller->token->root_count))
		return length < 0 ? (int)length : -EACCES;
	caller->root = lent < 0 ? AT_FDCWD : lent;
	caller->root_length = length == 1 ? 0 : (size_t)length;
	return 0;
}

int caller_start(struct caller *caller)
{
	caller->task = (struct task){
	        .process = caller->sender.pid,
	        .thread = caller->identity.thread,
	        .read = read_memory,
	        .read_string = read_string,
	        .write = write_nothing,
	        .descriptor = lent_descriptor,
	        .root = root,
	        .root_name = root_name,
	        .program = program,
	        .user = user,
	        .ids_differ = ids_differ,
	        .proc = proc,
	        .is_confined_to = is_confined_to,
	        .is_kept_from = is_about_supervisor,
	};
	caller->witness = (struct witness){
	        .program = packet_string(&caller->request, PART_PROGRAM, 0) ?: "",
	        .in_loader = caller_header(caller)->flags & FLAG_IN_LOADER,
	        .user = witness_user,
	        .called = called,
	        .regex = matches,
	        .turn = turn,
	        .has_met = has_met,
	        .has_resolved = has_resolved,
	        .fired = caller->token->fired,
	};
	caller->region_count = 0;
	/* A task without a thread ID would be taken for the supervisor itself. */
	return caller->task.process > 0 && caller->task.thread > 0 ? take_root(caller) : -EACCES;
}

const struct name_server *name_server_of(const struct request *request)
{
	bool has_destination = request->call != CALL_bind && request->call != CALL_listen;

	return supervisor.given.hosts && has_destination ? name_server_at(supervisor.given.hosts, &request->address)
	                                                 : NULL;
}

struct verdict caller_judge(struct caller *caller, const struct request *request)
{
	caller->lacks_answer = false;
	caller->witness.is_redirected = name_server_of(request);

	struct verdict verdict = policy_judge(supervisor.policy, request, &caller->witness);

	return caller->lacks_answer ? (struct verdict){.action = ACTION_DENY, .reason = REASON_UNRESOLVED} : verdict;
}

void caller_reply(struct caller *caller, long result)
{
	packet_header(&caller->reply)->kind = REPLY_RESULT;
	packet_header(&caller->reply)->result = result;
}

void caller_reply_descriptor(struct caller *caller, int fd)
{
	caller_reply(caller, fd < 0 ? fd : 0);
	if (fd >= 0)
		packet_lend(&caller->reply, LENT_SUBJECT, fd);
}
