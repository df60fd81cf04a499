/* Completes a request for its record: a verdict may need few of a call's copies, and a record shows them all. */
#include "policy/core/request/resolve.h"
#include "sandboxd/records/record.h"

#include <errno.h>
#include <string.h>

static void copy_path(struct path *to, const struct path *from)
{
	memcpy(to, from, offsetof(struct path, given) + from->given_length + 1);
	if (from->state != PATH_NAMED) {
		memcpy(to->resolved, from->resolved, from->length);
		to->resolved[from->length] = '\0';
	}
}

/* The program may have changed its memory since, and the record must show what was judged. */
static void prefer_judged(struct request *request, const struct request *judged)
{
	if (judged->has_struct || !request->has_struct) {
		request->act_count = judged->act_count;
		memcpy(request->acts, judged->acts, judged->act_count * sizeof *judged->acts);
	}
	if (judged->has_struct) {
		memcpy(request->words, judged->words, sizeof request->words);
		request->has_struct = true;
	}
	if (judged->address.length || judged->needs & NEED_ADDRESS)
		request->address = judged->address;
	if (judged->path_count || judged->empty_argument != NO_FIELD) {
		request->empty_argument = judged->empty_argument;
		request->path_count = judged->path_count;
	}
	for (unsigned i = 0; i < judged->path_count; i++)
		copy_path(&request->paths[i], &judged->paths[i]);
	if (judged->string_count)
		request->string_count = judged->string_count;
	for (unsigned i = 0; i < judged->string_count; i++)
		memcpy(&request->strings[i], &judged->strings[i],
		       offsetof(struct request_string, bytes) + strlen(judged->strings[i].bytes) + 1);
}

struct record record_gather(struct record_workspace *workspace, const struct task *task, const struct call *call,
                            const struct request *judged)
{
	struct request *request = &workspace->request;
	struct record record = {.call = call, .request = request, .piece = TEXT_OVER(workspace->piece)};
	const uint64_t *arguments = judged ? judged->arguments : call->arguments;

	(void)!request_read(request, task, judged ? judged->call : call->id, arguments, NEED_ALL);
	if (judged)
		prefer_judged(request, judged);
	if (request->path_count && request->paths[0].state == PATH_NAMED)
		(void)!request_resolve(request);
	if (request->acts[0].operation == OP_execve) {
		struct arena arena = {.base = workspace->argv, .size = sizeof workspace->argv};
		uint64_t *field = &request->acts[0].fields[FIELD_execve_argv], given = *field;

		if (judged && judged->argv)
			*field = (uintptr_t)judged->argv;
		record.is_argv_cut = request_read_argv(request, &arena, RECORD_ARGV_COUNT) == -ENOBUFS;
		*field = given;
	}
	return record;
}
