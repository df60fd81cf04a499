/* Copies the arguments of an exec: for the monitor, for a handler and for a record. */
#include "policy/core/request/request.h"

#include <errno.h>

#define LONGEST_ARGUMENT (32UL << 16) /* MAX_ARG_STRLEN with the largest pages; the kernel applies its own */

long task_read_vector(const struct task *task, struct arena *arena, uintptr_t from, struct vector_room room,
                      const char ***vector)
{
	const char **words = arena_take(arena, room.before + 1 + room.after, sizeof *words), *word;
	size_t count = 0;
	int error = 0;

	*vector = words ? words + room.before : NULL;
	if (!words)
		return -ENOBUFS;
	room.most = smaller(room.most, (arena->size - arena->used) / sizeof *words);
	while (from && !(error = task->read(task, &word, from + count * sizeof word, sizeof word)) && word) {
		if (count == room.most) {
			error = -ENOBUFS;
			break;
		}
		(*vector)[count++] = word;
	}
	(*vector)[count] = NULL;
	arena->used += count * sizeof *words;
	return error ? error : (long)count;
}

static int read_argument(const struct task *task, struct arena *arena, const char **word)
{
	char *copy = arena->base + arena->used;
	size_t room = smaller(arena->size - arena->used, LONGEST_ARGUMENT);
	long length = room ? task->read_string(task, copy, (uintptr_t)*word, room) : -ENAMETOOLONG;

	*word = length < 0 ? NULL : copy;
	if (length == -ENAMETOOLONG)
		return room < LONGEST_ARGUMENT ? -ENOBUFS : -E2BIG;
	if (length < 0)
		return (int)length;
	arena->used += (size_t)length + 1;
	return 0;
}

int request_read_argv(struct request *request, struct arena *arena, size_t most)
{
	const char **argv;
	long count = task_read_vector(request->task, arena, request->acts[0].fields[FIELD_execve_argv],
	                              (struct vector_room){ARGV_SPARE, most, 1}, &argv);

	request->argv = argv;
	for (const char **word = argv; word && *word; word++) {
		int error = read_argument(request->task, arena, word);

		if (error)
			return error;
	}
	return count < 0 ? (int)count : 0;
}
