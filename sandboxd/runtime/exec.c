#include "sandboxd/runtime/exec.h"

#include "base/raw.h"
#include "guards/exec.h"
#include "sandboxd/exec/executable.h"
#include "sandboxd/runtime/code/plans.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/faults.h"
#include "sandboxd/runtime/guarding.h"
#include "sandboxd/runtime/mediate/mediate.h"
#include "sandboxd/runtime/memory.h"
#include "sandboxd/runtime/own_filter.h"
#include "sandboxd/runtime/program_memory.h"
#include "sandboxd/runtime/report/report.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/stats.h"
#include "sandboxd/runtime/thread.h"
#include "sandboxd/runtime/tracer/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define LONGEST_ARGUMENT (32 * page_size)
#define USUAL_SCRATCH (200UL << 10)
#define LARGEST_SCRATCH (16UL << 20) /* the kernel takes at most 6 MiB of arguments */
#define FIXED_RECORDS 5
#define SCRATCH_FULL (-ENOBUFS)
#define EXECVEAT_CHECK 0x10000 /* AT_EXECVE_CHECK */

struct exec {
	struct executable executable;
	struct call *call;
	bool is_answered; /* `answer` is the call's: a verdict's, or a failed look-up's */
	long answer;
	struct arena scratch;
	const char **envp; /* with room for the records */
	size_t envp_count;
	bool by_descriptor;
	struct request request;
	_Alignas(16) char room[]; /* the scratch arena's */
};

/* Copies a vector of pointers, with free places before and after it. Returns its length, or a negative errno. */
static long copy_vector(struct arena *scratch, uintptr_t from, size_t before, size_t after, const char ***vector)
{
	const char **start = arena_take(scratch, before, sizeof *start);
	size_t count = 0;

	if (!start)
		return SCRATCH_FULL;
	*vector = start + before;
	for (;; count++) {
		if (scratch->size - scratch->used < (count + 1 + after) * sizeof *start)
			return SCRATCH_FULL;
		if (from && program_read(&(*vector)[count], from + count * sizeof *start, sizeof *start) < 0)
			return -EFAULT;
		if (!(*vector)[count])
			break;
	}
	scratch->used += (count + 1 + after) * sizeof *start;
	return (long)count;
}

static long copy_argument(struct arena *scratch, const char **string)
{
	char *copy = scratch->base + scratch->used;
	size_t room = scratch->size - scratch->used;
	long length = program_read_string(copy, (uintptr_t)*string, smaller(room, LONGEST_ARGUMENT));

	if (length == -ENAMETOOLONG)
		return room < LONGEST_ARGUMENT ? SCRATCH_FULL : -E2BIG;
	if (length < 0)
		return length;
	scratch->used += (size_t)length + 1;
	*string = copy;
	return 0;
}

/* The arguments are judged, so their strings are copied too. The kernel reads the environment's. */
static long copy_vectors(struct exec *exec)
{
	const uint64_t *vectors = exec->call->arguments + (exec->call->id == CALL_execveat ? 2 : 1);
	size_t records = FIXED_RECORDS;

	for (const struct own_filter *filter = thread_self()->filters; filter; filter = filter->older)
		records++;

	long count = copy_vector(&exec->scratch, vectors[0], EXECUTABLE_SPARE_ARGUMENTS, 1, &exec->executable.argv);

	for (long i = 0; i < count; i++) {
		long error = copy_argument(&exec->scratch, &exec->executable.argv[i]);

		if (error)
			return error;
	}
	if (count == 0)
		exec->executable.argv[0] = "";
	if (count >= 0)
		count = copy_vector(&exec->scratch, vectors[1], 0, records, &exec->envp);
	exec->envp_count = (size_t)count;
	return count < 0 ? count : 0;
}

/* The name that the kernel would give the program: AT_EXECFN, and a script's first argument. */
static long name_program(struct exec *exec)
{
	const struct path *path = &exec->request.paths[0];
	size_t size = path->given_length + 32;
	char *name = arena_take(&exec->scratch, size, 1);

	if (!name)
		return SCRATCH_FULL;

	struct text text = text_over(name, size);

	if (path->directory != AT_FDCWD && path->given[0] != '/') {
		text_format(&text, "/dev/fd/%d%s", path->directory, path->given_length ? "/" : "");
		exec->executable.name_is_closing = RAW(fcntl, path->directory, F_GETFD) == FD_CLOEXEC;
		exec->by_descriptor = !path->given_length;
	}
	text_bytes(&text, path->given, path->given_length);
	exec->executable.name = name;
	return 0;
}

static int pin_file(struct exec *exec, bool judged)
{
	long result;

	exec->request.argv = exec->executable.argv;
	if (mediate_exec(exec->call, &exec->request, judged, &result))
		return (int)result;
	exec->is_answered = true;
	exec->answer = result;
	return -EPERM;
}

static int pin_interpreter(struct executable *executable, const char *path, bool is_script)
{
	struct exec *exec = (struct exec *)executable;
	const uint64_t arguments[CALL_ARGUMENTS] = {(uintptr_t)path, (uintptr_t)executable->argv,
	                                            (uintptr_t)exec->envp};
	int error = request_read(&exec->request, CALL_execve, arguments, NEED_ALL);

	return error ? error : pin_file(exec, is_script);
}

static bool add_record(struct exec *exec, struct handover *handover, enum record_kind kind, const void *bytes,
                       size_t size)
{
	const char **place = &exec->envp[exec->envp_count + handover->records++];

	*place = record_write(&exec->scratch, kind, bytes, size);
	return *place;
}

static bool add_filters(struct exec *exec, struct handover *handover)
{
	const struct own_filter *added = NULL;

	while (added != thread_self()->filters) {
		const struct own_filter *filter = thread_self()->filters;

		while (filter->older != added)
			filter = filter->older;
		if (!add_record(exec, handover, RECORD_FILTER, filter->steps, filter->length * sizeof *filter->steps))
			return false;
		added = filter;
	}
	return true;
}

static size_t records_size(void)
{
	size_t size = 3UL * PATH_MAX + sizeof(struct counters) + PLANS_SIZE;

	for (const struct own_filter *filter = thread_self()->filters; filter; filter = filter->older)
		size += (filter->length + 2) * sizeof *filter->steps;
	return 2 * size;
}

static void report_about(const char *file, const char *what)
{
	char name[256];
	struct text text = TEXT_OVER(name);

	text_escaped(&text, file, strlen(file));
	report_message("%s: %s", name, what);
}

static long execute_runtime(struct exec *exec, uint64_t mask, bool with_plans)
{
	const struct executable *executable = &exec->executable;
	const struct thread_signals *signals = &thread_self()->signals;
	const struct counters *counters = thread_self()->counters;
	struct handover handover = {
	        .by_descriptor = exec->by_descriptor,
	        .loader = executable->loader,
	        .blocked = mask | signals->blocked,
	        .ignored = actions_ignored(),
	        .pending = signals->held,
	        .hard_limit = thread_self()->descriptors->hard_limit,
	        .stats = stats_total(),
	};
	const void *state, *plans;
	size_t state_size = mediate_state(&state), plans_size = plans_state(&plans);

	for (unsigned which = 0; which < DESCRIPTOR_COUNT; which++)
		handover.descriptors[which] = which == DESCRIPTOR_PROGRAM ? executable->program : descriptor(which);
	if (!add_record(exec, &handover, RECORD_NAME, executable->name, strlen(executable->name) + 1) ||
	    !add_record(exec, &handover, RECORD_PATHS, state, state_size) || !add_filters(exec, &handover) ||
	    (counters && !add_record(exec, &handover, RECORD_COUNTERS, counters, sizeof *counters)) ||
	    (with_plans && !add_record(exec, &handover, RECORD_PLANS, plans, plans_size)) ||
	    !add_record(exec, &handover, RECORD_HANDOVER, &handover, sizeof handover))
		return -E2BIG;
	exec->envp[exec->envp_count + handover.records] = NULL;
	/* As late as can be: another thread's fork would keep them from here on. */
	RAW(fcntl, executable->program, F_SETFD, 0);
	if (executable->loader >= 0)
		RAW(fcntl, executable->loader, F_SETFD, 0);
	exec->call->cannot_block = true;
	return SUBSTITUTE(exec->call, execveat, (uint64_t)handover.descriptors[DESCRIPTOR_RUNTIME], (uintptr_t) "",
	                  (uintptr_t)executable->argv, (uintptr_t)exec->envp, AT_EMPTY_PATH);
}

static long replace_process(struct exec *exec, uint64_t mask)
{
	size_t used = exec->scratch.used;

	if (exec->executable.loses_privilege)
		report_about(exec->executable.argv[0], EXECUTABLE_LOSES_PRIVILEGE);

	long result = tracer_before_exec();

	if (!result)
		result = execute_runtime(exec, mask, true);

	/* The plans are only a convenience, and must not take room that the program's arguments need. */
	exec->scratch.used = used;
	return result == -E2BIG ? execute_runtime(exec, mask, false) : result;
}

static bool is_refused_as_code(const struct executable *executable)
{
	return sandbox.settings->guard_exec &&
	       (executable->has_loose_code || exec_guard_refuses_file(executable->program) ||
	        exec_guard_refuses_file(executable->loader));
}

/*
 * Shows the exec to the supervisor of the program's own filter. The kernel must not carry it out, as the new program
 * would have no runtime. So its environment ends in a string that is too long, and E2BIG means that it was let through.
 */
static bool supervisor_continues(struct exec *exec, long *result)
{
	struct call shown = *exec->call;
	uint64_t *arguments = shown.arguments + (shown.id == CALL_execveat);
	char *too_long = memory_map(LONGEST_ARGUMENT + page_size);

	*result = -ENOMEM;
	if (!too_long)
		return false;
	exec->envp[exec->envp_count] = memset(too_long, '=', LONGEST_ARGUMENT);
	exec->envp[exec->envp_count + 1] = NULL;
	arguments[0] = (uintptr_t)exec->request.paths[0].given;
	arguments[1] = (uintptr_t)exec->executable.argv;
	arguments[2] = (uintptr_t)exec->envp;
	*result = call_forward(&shown);
	exec->envp[exec->envp_count] = NULL;
	memory_unmap(too_long, LONGEST_ARGUMENT + page_size);
	exec->call->supervised = *result != -E2BIG;
	return !exec->call->supervised;
}

static long attempt(struct exec *exec, uint64_t mask)
{
	struct executable *executable = &exec->executable;
	long result = request_read(&exec->request, exec->call->id, exec->call->arguments, NEED_ALL);

	if (!result)
		result = copy_vectors(exec);
	if (!result)
		result = name_program(exec);
	/* Nothing is judged twice: what follows must find room. */
	if (!result && exec->scratch.size - exec->scratch.used < records_size())
		result = SCRATCH_FULL;
	if (result)
		return result;

	int pin = pin_file(exec, true);

	if (pin >= 0 && exec->call->supervised && !supervisor_continues(exec, &result)) {
		raw_close(&pin);
		return result;
	}
	result = executable_open(executable, pin);
	if (exec->is_answered)
		return exec->answer;
	if (result && executable->only_here)
		report_about(executable->culprit, executable->problem);
	if (result)
		return result;
	if (is_refused_as_code(executable))
		result = guarding_refuse_code(exec->call, &exec->request);
	if (!result && !executable->only_checks)
		result = replace_process(exec, mask);
	executable_close(executable);
	return result;
}

static long attempt_with(struct call *call, uint64_t mask, size_t scratch_size)
{
	struct thread *thread = thread_self();
	size_t size = sizeof(struct exec) + scratch_size;
	struct exec *exec = memory_map(size);

	if (!exec)
		return -ENOMEM;
	thread->scratch = exec;
	thread->scratch_size = size;
	exec->call = call;
	exec->scratch = (struct arena){.base = exec->room, .size = scratch_size};
	exec->executable.pin = pin_interpreter;
	exec->executable.only_checks = call->id == CALL_execveat && call->arguments[4] & EXECVEAT_CHECK;

	long result = attempt(exec, mask);

	thread->scratch = NULL;
	memory_unmap(exec, size);
	return result;
}

long handle_exec(struct call *call)
{
	uint64_t known = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | EXECVEAT_CHECK;

	if (call->id == CALL_execveat && (uint32_t)call->arguments[4] & ~known)
		return -EINVAL;

	/* The work takes long enough for a fast timer to restart it for ever. The new runtime sets the mask again. */
	uint64_t mask = signals_pause();
	long result = thread_self()->attention ? CALL_RESTART : attempt_with(call, mask, USUAL_SCRATCH);

	if (result == SCRATCH_FULL)
		result = attempt_with(call, mask, LARGEST_SCRATCH);
	signals_resume(mask);
	return result == SCRATCH_FULL ? -E2BIG : result;
}
