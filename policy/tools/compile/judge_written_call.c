/* Judges a written call. There is no running program, so the witness answers from the conditions written with it. */
#include "base/kernel.h"
#include "base/raw.h"
#include "policy/core/eval/handlers.h"
#include "policy/core/eval/regex.h"
#include "policy/core/request/resolve.h"
#include "policy/tools/compile/written_call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct written_witness {
	struct witness witness;
	const struct compiler *compiler;
	const struct written_call *written;
};

static uint32_t user_of(struct witness *witness)
{
	return ((struct written_witness *)witness)->written->user;
}

/* The frames that the call names are all that is on its stack. */
static enum answer called(struct witness *witness, enum relation relation, uint32_t number)
{
	const struct written_witness *self = (struct written_witness *)witness;
	const struct policy_image *image = self->compiler->image;
	struct place wanted = policy_place(image, number);

	for (const struct written_frame *frame = self->written->frames; frame; frame = frame->next)
		if ((relation == RELATION_VIA || relation == frame->relation) &&
		    policy_place_names(image, number, frame->object, "") &&
		    (!wanted.symbol || (frame->place.symbol && strcmp(wanted.symbol, frame->place.symbol) == 0)) &&
		    (!wanted.has_offset || (frame->place.has_offset && wanted.offset == frame->place.offset)))
			return ANSWER_YES;
	return ANSWER_NO;
}

static enum answer match(struct witness *witness, uint32_t regex, const char *string, size_t length)
{
	return regex_match(((struct written_witness *)witness)->compiler->regexes.items, NULL, regex, string, length);
}

static struct verdict judge_hook(const struct policy_image *image, const struct written_call *written,
                                 struct witness *witness)
{
	struct hook_set hooks = {0};
	uint32_t hook;

	for (hook = 0; hook < image_hook_count(image); hook++) {
		uint32_t place = image_hook(image, hook)->place;

		if (place == HOOK_CYCLE_COUNTER
		            ? !written->object
		            : written->object && policy_place_names(image, place, written->object, "") &&
		                      strcmp(policy_place(image, place).symbol, written->symbol) == 0)
			hook_set_add(&hooks, hook);
	}
	return policy_judge_hooks(image, &hooks, witness, &hook);
}

/* The die always shows its highest face, so only `chance 1` matches. */
static struct turn turn_of(struct witness *witness, uint32_t counter)
{
	(void)counter;
	return (struct turn){((struct written_witness *)witness)->written->ordinal, DIE_FACES};
}

static void assume_file(struct path *path, const char *name)
{
	path->length = strlen(name);
	memcpy(path->resolved, name, path->length + 1);
	path->state = PATH_EXISTS;
	path->type = S_IFREG;
	path->link_access = path->access;
}

static int judge_call(const struct compiler *compiler, const struct written_call *written, struct verdict *verdict)
{
	struct written_witness self = {{.program = written->program,
	                                .in_loader = written->in_loader,
	                                .in_handler = written->in_handler,
	                                .user = user_of,
	                                .called = called,
	                                .regex = match,
	                                .turn = turn_of,
	                                .fired = written->fired},
	                               compiler,
	                               written};
	const struct plan *plan = policy_plan(compiler->image, written->call);
	CLEANUP(raw_close) int fd = written->opened ? open(written->opened, O_PATH | O_CLOEXEC) : -1;
	uint64_t arguments[CALL_ARGUMENTS];
	struct request request;

	if (written->is_hook) {
		*verdict = judge_hook(compiler->image, written, &self.witness);
		return 0;
	}
	if (written->opened && fd < 0)
		return -errno;
	memcpy(arguments, written->arguments, sizeof arguments);
	if (written->opened)
		arguments[0] = fd;

	int error = request_read(&request, &plain_task, written->call, arguments, plan->needs | NEED_STRUCTS);
	request.argv = written->argv;
	if (written->address)
		request.address.known = written->address->known;
	if (!error && written->resolved)
		assume_file(&request.paths[0], written->resolved);
	else if (!error)
		error = request_resolve(&request);
	/*
	 * If the call's number alone decides, a run never reads its arguments, so an error in them does not count. They
	 * are read here only to find the deciding rule.
	 */
	*verdict = error ? plan->verdict : policy_judge(compiler->image, &request, &self.witness);
	return plan->settled ? 0 : error;
}

/* Leaves "INTERPRETER [ARGUMENT]" in `line`, and returns its start; NULL if the file is no script. */
static char *read_script_line(const char *path, char line[SCRIPT_LINE])
{
	struct stat status;
	bool is_file = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
	CLEANUP(raw_close) int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	ssize_t length = fd < 0 ? 0 : read(fd, line, SCRIPT_LINE - 1);

	if (length < 2 || line[0] != '#' || line[1] != '!')
		return NULL;
	line[length] = '\0';
	for (length = strcspn(line, "\n"); strchr(" \t", line[length - 1]);)
		length--;
	line[length] = '\0';
	line += 2 + strspn(line + 2, " \t");
	return *line ? line : NULL;
}

/* A script's interpreter is judged as a separate exec, with the arguments that the kernel would give it. */
static int judge_interpreters(const struct compiler *compiler, const struct written_call *script, unsigned depth,
                              struct verdict *strictest)
{
	const char *name = (const char *)script->arguments[script->call == CALL_execveat];
	char line[SCRIPT_LINE], *rest = depth < SCRIPT_DEPTH ? read_script_line(name, line) : NULL;
	size_t count = 0, used = 0;

	if (!rest || !action_permits(strictest->action))
		return 0;
	while (script->argv && script->argv[count])
		count++;

	const char **argv = calloc(count + 4, sizeof *argv);
	struct written_call written = *script;
	struct verdict verdict = {0};

	if (!argv)
		return -ENOMEM;
	argv[used++] = strsep(&rest, " \t");
	if (rest)
		argv[used++] = rest + strspn(rest, " \t");
	argv[used++] = name;
	for (size_t i = 1; i < count; i++)
		argv[used++] = script->argv[i];
	written.call = CALL_execve;
	written.argv = argv;
	written.arguments[0] = (uintptr_t)argv[0];
	written.arguments[1] = (uintptr_t)argv;
	written.arguments[2] = script->arguments[script->call == CALL_execveat ? 3 : 2];

	int error = judge_call(compiler, &written, &verdict);

	if (!error && verdict.action < strictest->action)
		*strictest = verdict;
	error = error ?: judge_interpreters(compiler, &written, depth + 1, strictest);
	free(argv);
	return error;
}

int judge_written_call(const struct compiler *compiler, const struct written_call *written, struct verdict *verdict)
{
	int error = judge_call(compiler, written, verdict);

	if (error || written->is_hook || written->resolved ||
	    (written->call != CALL_execve && written->call != CALL_execveat))
		return error;
	return judge_interpreters(compiler, written, 0, verdict);
}
