#include "policy/core/eval/match.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

static enum answer answer_of(bool truth)
{
	return truth ? ANSWER_YES : ANSWER_NO;
}

static struct bytes bytes_of(const char *string)
{
	return (struct bytes){string, string ? strlen(string) : 0};
}

const struct path *match_path(const struct question *question, uint8_t field)
{
	if (field == FIELD_JUDGED_PATH)
		return question->path;
	for (unsigned i = 0; i < question->path_count; i++)
		if (question->request->paths[i].field == field)
			return &question->request->paths[i];
	return NULL;
}

enum answer match_text(struct question *question, const struct test *test, struct bytes subject)
{
	if (test->kind == TEST_PATTERN || !subject.start)
		return answer_of(pattern_matches(question->image, &test->pattern, subject));

	enum answer answer = question->witness->regex(question->witness, test->operand, subject.start, subject.length);
	question->overran |= answer == ANSWER_UNKNOWN;
	return answer;
}

/* A socket's name is its resolved path, or @ and the bytes of an abstract name. */
static enum answer match_socket_name(struct question *question, const struct test *test)
{
	const struct address *address = &question->request->address;
	const struct sockaddr_un *local = (const struct sockaddr_un *)&address->bytes;
	const struct path *path = &question->request->paths[0];
	size_t start = offsetof(struct sockaddr_un, sun_path);
	char name[sizeof local->sun_path];

	if (address->length < start || local->sun_family != AF_UNIX)
		return ANSWER_NO;
	if (question->path_count)
		return match_text(question, test, (struct bytes){path->resolved, path->length});

	/* With no name at all, bind makes up an abstract one. */
	size_t length = smaller(address->length - start, sizeof name);
	memcpy(name, local->sun_path, length);
	name[0] = '@';
	return match_text(question, test, (struct bytes){name, larger(length, 1)});
}

static struct bytes subject_of(const struct question *question, const struct test *test)
{
	const struct request *request = question->request;
	const char *program = question->witness->program;

	if (test->field == FIELD_PROGRAM || test->field == FIELD_PROGRAM_NAME) {
		const char *slash = program && test->field == FIELD_PROGRAM_NAME ? strrchr(program, '/') : NULL;

		return bytes_of(slash ? slash + 1 : program);
	}
	if (test->type == VALUE_PATH) {
		const struct path *path = match_path(question, test->field);

		return path ? (struct bytes){path->resolved, path->length} : bytes_of(NULL);
	}
	for (unsigned i = 0; i < request->string_count; i++)
		if (request->strings[i].field == test->field)
			return bytes_of(request->strings[i].bytes);
	return bytes_of(NULL);
}

static const char *after(const char *string, const char *start)
{
	return strncmp(string, start, strlen(start)) == 0 ? string + strlen(start) : NULL;
}

/*
 * /dev/stdout, /dev/fd/N and /proc/self/exe lead somewhere else in each process. So a pattern that names one is matched
 * against the path as it was given.
 */
static bool matches_link(const struct question *question, const struct test *test)
{
	static const char streams[][12] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
	const struct path *path = match_path(question, test->field);
	char buffer[32];
	struct text name = TEXT_OVER(buffer);

	if (!path || path->by_descriptor || path->resolve & RESOLVE_IN_ROOT)
		return false;
	/* Any file can be put behind a descriptor, so permitting the link permits no more than it was opened for. */
	if (test->operand && question->access & ~path->link_access)
		return false;
	const char *number = after(path->given, "/dev/fd/") ?: after(path->given, "/proc/self/fd/");
	if (number && *number >= '0' && *number <= '9' && !strchr(number, '/'))
		text_format(&name, "/proc/self/fd/%s", number);
	if (strcmp(path->given, "/proc/self/exe") == 0)
		text_string(&name, path->given);
	for (unsigned fd = 0; fd < COUNT(streams); fd++)
		if (strcmp(path->given, streams[fd]) == 0)
			text_format(&name, "/proc/self/fd/%u", fd);
	return name.length && pattern_matches(question->image, &test->pattern, (struct bytes){buffer, name.length});
}

static bool is_block_device(const struct path *path)
{
	return path && path->state == PATH_EXISTS && path->type == S_IFBLK;
}

static enum answer match_argv(struct question *question, uint32_t chain)
{
	const char *const *argv = question->request->argv;
	enum answer all = ANSWER_YES;

	for (const struct test *test; chain && all != ANSWER_NO; chain = test->next, argv++) {
		test = image_test(question->image, chain);
		if (!argv || !*argv)
			return ANSWER_NO;
		enum answer answer = match_text(question, test, bytes_of(*argv));
		if (answer != ANSWER_YES)
			all = answer;
	}
	return all;
}

static uint64_t integer_of(const struct question *question, uint8_t field)
{
	if (field >= FIELD_ORDINAL)
		return field == FIELD_ORDINAL ? question->turn.ordinal : question->turn.die;
	return field < FIELD_ARGUMENT ? question->act->fields[field]
	                              : question->request->arguments[field - FIELD_ARGUMENT];
}

static enum answer match_chain(struct question *question, uint32_t chain, enum answer decisive);

static enum answer match_one(struct question *question, const struct test *test)
{
	struct witness *witness = question->witness;
	enum answer answer;

	/* A rule on a function has no act, and tests none of its fields. */
	if ((test->kind == TEST_MASK || test->kind == TEST_RANGE) && test->field < FIELD_JUDGED_PATH &&
	    question->act->hidden >> test->field & 1) {
		question->hidden = true;
		return ANSWER_UNKNOWN;
	}
	switch ((enum test_kind)test->kind) {
	case TEST_ALL:
		return match_chain(question, test->operand, ANSWER_NO);
	case TEST_ANY:
		return match_chain(question, test->operand, ANSWER_YES);
	case TEST_NOT:
		answer = match_chain(question, test->operand, ANSWER_NO);
		return answer == ANSWER_UNKNOWN ? answer : answer_of(answer == ANSWER_NO);
	case TEST_MASK:
		return answer_of((integer_of(question, test->field) & test->mask) == test->value);
	case TEST_RANGE:
		return answer_of(((integer_of(question, test->field) - test->low) & UINT64_MAX >> (64 - test->bits)) <=
		                 test->span);
	case TEST_PATTERN:
	case TEST_REGEX:
		if (test->type == VALUE_ADDRESS)
			return match_socket_name(question, test);
		return match_text(question, test, subject_of(question, test));
	case TEST_LINK_PATTERN:
		return answer_of(matches_link(question, test));
	case TEST_BLOCK_DEVICE:
		return answer_of(is_block_device(match_path(question, test->field)));
	case TEST_ARGV:
		return match_argv(question, test->operand);
	case TEST_FAMILY:
	case TEST_NETWORK:
	case TEST_PORT:
		return answer_of(match_address(question->request, question->act->operation, test));
	case TEST_HOST:
		return answer_of(match_host(question, test));
	case TEST_NAME_SERVER:
		return answer_of(witness->is_redirected || question->request->address.known.is_redirected);
	case TEST_CALLER:
		return witness->called(witness, test->field, test->operand);
	case TEST_LOADER:
		return answer_of(witness->in_loader);
	case TEST_IN_HANDLER:
		return answer_of(witness->in_handler);
	case TEST_UNHANDLED:
		return answer_of(!witness->has_met || !witness->has_met(witness, test->operand));
	case TEST_TIMING: /* testing it would count the call, which only match_timing() may do */
		return ANSWER_NO;
	case TEST_USER:
		return answer_of(witness->user(witness) == test->operand);
	case TEST_UNTIL:
		question->has_ended = witness->fired >> test->operand & 1;
		return answer_of(!question->has_ended);
	}
	return ANSWER_UNKNOWN;
}

/* One decisive answer settles a chain: no for all-of, yes for any-of. Failing that, one unknown makes it unknown. */
static enum answer match_chain(struct question *question, uint32_t chain, enum answer decisive)
{
	enum answer result = answer_of(decisive == ANSWER_NO);

	for (const struct test *test; chain; chain = test->next) {
		test = image_test(question->image, chain);
		enum answer answer = match_one(question, test);

		if (answer == decisive)
			return answer;
		if (answer == ANSWER_UNKNOWN)
			result = answer;
	}
	return result;
}

enum answer match_all(struct question *question, uint32_t chain)
{
	return chain ? match_chain(question, chain, ANSWER_NO) : ANSWER_YES;
}

enum answer match_caller(struct question *question, const struct rule *rule)
{
	const struct test *timing = rule_timing(question->image, rule);

	return match_all(question, timing ? timing->next : rule->conditions);
}

bool match_timing(struct question *question, const struct rule *rule)
{
	const struct test *timing = rule_timing(question->image, rule);

	if (!timing || !question->witness->turn)
		return !timing;
	question->turn = question->witness->turn(question->witness, (uint32_t)timing->value);
	return match_all(question, timing->operand) == ANSWER_YES;
}
