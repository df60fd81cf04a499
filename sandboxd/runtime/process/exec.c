#include "sandboxd/runtime/process/exec.h"

#include "base/raw.h"
#include "guards/exec.h"
#include "sandboxd/executable/executable.h"
#include "sandboxd/runtime/channel/testimony.h"
#include "sandboxd/runtime/code/known_sites.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/process/program_filter.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/outcome.h"
#include "sandboxd/runtime/threads/thread.h"
#include "sandboxd/runtime/tracer/ptrace_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define LONGEST_ARGUMENT (32 * page_size)
#define USUAL_ARGUMENTS (256UL << 10)
#define USUAL_ENVIRONMENT (144UL << 10)
#define FIXED_STRINGS (4 + ADDON_COUNT)

/* For the environment's pointers. The larger is mapped only if it must be, since it counts against RLIMIT_AS. */
static const size_t environment_sizes[] = {64UL << 10, 8UL << 20};

struct exec {
	struct executable executable;
	struct call *call;
	struct request *request;
	struct outcome interpreter; /* the outcome for the last interpreter that was pinned */
	struct arena scratch;
	const char **envp; /* with free slots for the handover strings */
	size_t envp_count;
	bool by_descriptor;
	char name[PATH_MAX + 32];
};

static void unmap_scratch(struct scratch *scratch)
{
	memory_unmap(scratch->start, scratch->size);
	*scratch = (struct scratch){0};
}

/*
 * Memory of the usual size stays with the thread's slot, where the next vfork child or the next try along PATH finds
 * it. It is not zeroed.
 */
static void *take_scratch(struct scratch *scratch, size_t size, enum thread_cache cache, size_t usual_size)
{
	unmap_scratch(scratch);
	if (size <= usual_size)
		return thread_cache(cache, usual_size);
	*scratch = (struct scratch){memory_map(size), size};
	return scratch->start;
}

void *exec_scratch(size_t size)
{
	return take_scratch(&thread_self()->exec.arguments, size, THREAD_CACHE_ARGUMENTS, USUAL_ARGUMENTS);
}

void exec_release(struct thread *thread)
{
	unmap_scratch(&thread->exec.arguments);
	unmap_scratch(&thread->exec.environment);
}

/* An upper bound for the size of the handover strings, which take under two letters for each byte, and for their
 * number. */
static size_t handover_size(size_t *count)
{
	size_t size = 3UL * PATH_MAX + (size_t)ADDON_COUNT * ADDON_EXEC_SIZE + KNOWN_SITES_SIZE;

	*count = FIXED_STRINGS;
	for (const struct program_filter *filter = thread_self()->filters; filter; filter = filter->older, ++*count)
		size += (filter->length + 2) * sizeof *filter->steps;
	return 2 * size;
}

/* Only the pointers are copied. No rule judges the strings, so the kernel reads those itself. */
static long copy_environment(struct exec *exec)
{
	size_t handover_strings, extra = handover_size(&handover_strings);
	long count = -ENOBUFS;

	for (size_t i = 0; count == -ENOBUFS && i < COUNT(environment_sizes); i++) {
		size_t size = environment_sizes[i] + extra;
		struct vector_room room = {.most = environment_sizes[i] / sizeof(char *), .after = handover_strings};

		exec->scratch = (struct arena){.size = size};
		exec->scratch.base = take_scratch(&thread_self()->exec.environment, size, THREAD_CACHE_ENVIRONMENT,
		                                  USUAL_ENVIRONMENT);
		if (!exec->scratch.base)
			return -ENOMEM;
		count = task_read_vector(exec->request->task, &exec->scratch,
		                         exec->request->acts[0].fields[FIELD_execve_envp], room, &exec->envp);
	}
	exec->envp_count = (size_t)count;
	return count == -ENOBUFS ? -E2BIG : count < 0 ? count : 0;
}

/* The name that the kernel would give the program: AT_EXECFN, and a script's first argument. */
static void name_program(struct exec *exec)
{
	const struct path *path = exec->request->paths;
	struct text text = TEXT_OVER(exec->name);

	if (path->directory != AT_FDCWD && path->given[0] != '/') {
		text_format(&text, "/dev/fd/%d%s", path->directory, path->given_length ? "/" : "");
		exec->executable.name_is_closing = RAW(fcntl, path->directory, F_GETFD) == FD_CLOEXEC;
		exec->by_descriptor = !path->given_length;
	}
	text_bytes(&text, path->given, path->given_length);
	exec->executable.name = exec->name;
}

static int pin_interpreter(struct executable *executable, const char *path, bool is_script)
{
	struct exec *exec = (struct exec *)executable;

	exec->interpreter =
	        monitor_pin_interpreter(exec->call, exec->request, path, is_script ? executable->argv : NULL);
	return exec->interpreter.kind == OUTCOME_PERMIT ? (int)exec->interpreter.value : -EPERM;
}

static bool add_string(struct exec *exec, struct handover *handover, enum handover_kind kind, const void *bytes,
                       size_t size)
{
	const char **slot = &exec->envp[exec->envp_count + handover->string_count++];

	*slot = handover_encode(&exec->scratch, kind, bytes, size);
	return *slot;
}

static bool add_filters(struct exec *exec, struct handover *handover)
{
	const struct program_filter *added = NULL;

	while (added != thread_self()->filters) {
		const struct program_filter *filter = thread_self()->filters;

		while (filter->older != added)
			filter = filter->older;
		if (!add_string(exec, handover, HANDOVER_FILTER, filter->steps, filter->length * sizeof *filter->steps))
			return false;
		added = filter;
	}
	return true;
}

static bool add_addons(struct exec *exec, struct handover *handover)
{
	_Alignas(16) char state[ADDON_EXEC_SIZE];

	for (unsigned id = 0; id < ADDON_COUNT; id++)
		if (addons[id] && addons[id]->exec &&
		    !add_string(exec, handover, HANDOVER_ADDON + id, state, addons[id]->exec(state)))
			return false;
	return true;
}

static void report_about(const char *file, const char *what)
{
	char name[256];
	struct text text = TEXT_OVER(name);

	text_escaped(&text, file, strlen(file));
	report_message("%s: %s", name, what);
}

static long execute_runtime(struct exec *exec, bool with_known_sites)
{
	const struct executable *executable = &exec->executable;
	const struct thread_signals *signals = &thread_self()->signals;
	struct handover handover = {
	        .by_descriptor = exec->by_descriptor,
	        .has_moved = thread_self()->descriptors->has_moved,
	        .loader = executable->loader,
	        .blocked = thread_self()->exec.mask | signals->blocked,
	        .ignored = actions_ignored(),
	        .pending = signals->held,
	        .hard_limit = thread_self()->descriptors->hard_limit,
	};
	const void *state, *known_sites;
	size_t state_size = roots_state(&state), known_sites_size = known_sites_state(&known_sites);

	for (unsigned which = 0; which < DESCRIPTOR_COUNT; which++)
		handover.descriptors[which] = descriptor(which);
	handover.descriptors[DESCRIPTOR_PROGRAM] = executable->program;
	handover.descriptors[DESCRIPTOR_LINK] = -1;
	if (!add_string(exec, &handover, HANDOVER_NAME, executable->name, strlen(executable->name) + 1) ||
	    !add_string(exec, &handover, HANDOVER_ROOT, state, state_size) || !add_filters(exec, &handover) ||
	    !add_addons(exec, &handover) ||
	    (with_known_sites && !add_string(exec, &handover, HANDOVER_KNOWN_SITES, known_sites, known_sites_size)) ||
	    !add_string(exec, &handover, HANDOVER_STRUCT, &handover, sizeof handover))
		return -E2BIG;
	exec->envp[exec->envp_count + handover.string_count] = NULL;
	/*
	 * Close-on-exec is cleared as late as possible: from here on, another thread's fork and exec would leak these.
	 */
	RAW(fcntl, executable->program, F_SETFD, 0);
	if (executable->loader >= 0)
		RAW(fcntl, executable->loader, F_SETFD, 0);
	exec->call->cannot_block = true;
	return SUBSTITUTE(exec->call, execveat, (uint64_t)handover.descriptors[DESCRIPTOR_RUNTIME], (uintptr_t) "",
	                  (uintptr_t)executable->argv, (uintptr_t)exec->envp, AT_EMPTY_PATH);
}

static long replace_process(struct exec *exec)
{
	size_t used = exec->scratch.used;

	if (exec->executable.loses_privilege)
		report_about(exec->executable.argv[0], EXECUTABLE_LOSES_PRIVILEGE);

	long result = tracer_before_exec();

	if (!result)
		result = execute_runtime(exec, true);

	/* The known sites only save time, so they are left out if they make the exec too large. */
	exec->scratch.used = used;
	return result == -E2BIG ? execute_runtime(exec, false) : result;
}

static bool is_refused_as_code(const struct executable *executable)
{
	return sandbox.settings->guard_exec &&
	       (executable->violates_guard_exec || exec_guard_refuses_file(executable->program) ||
	        exec_guard_refuses_file(executable->loader));
}

/*
 * Shows the exec to the listener of the program's filter. The kernel must not carry it out, as the new program would
 * have no runtime. So its environment ends in a string that is too long, and E2BIG means that the listener let it
 * through.
 */
static bool listener_continues(struct exec *exec, long *result)
{
	struct call shown = *exec->call;
	uint64_t *arguments = shown.arguments + (shown.id == CALL_execveat);
	char *too_long = memory_map(LONGEST_ARGUMENT + page_size);

	*result = -ENOMEM;
	if (!too_long)
		return false;
	exec->envp[exec->envp_count] = memset(too_long, '=', LONGEST_ARGUMENT);
	exec->envp[exec->envp_count + 1] = NULL;
	arguments[0] = (uintptr_t)exec->request->paths[0].given;
	arguments[1] = (uintptr_t)exec->executable.argv;
	arguments[2] = (uintptr_t)exec->envp;
	*result = call_forward(&shown);
	exec->envp[exec->envp_count] = NULL;
	memory_unmap(too_long, LONGEST_ARGUMENT + page_size);
	exec->call->has_listener = *result != -E2BIG;
	return !exec->call->has_listener;
}

struct outcome exec_program(struct call *call, struct request *request, int pin)
{
	struct exec exec = {
	        .executable = {.task = request->task,
	                       .argv = (const char **)request->argv,
	                       .pin = pin_interpreter,
	                       .only_checks = request->acts[0].fields[FIELD_execve_flags] & AT_EXECVE_CHECK},
	        .call = call,
	        .request = request,
	        .interpreter = OUTCOME(PERMIT),
	};
	struct executable *executable = &exec.executable;
	long result = copy_environment(&exec);

	/* If no rule had to be asked, the testimony is still an earlier call's. */
	if (testimony())
		testimony()->argv = request->argv;
	name_program(&exec);
	if (result || (call->has_listener && !listener_continues(&exec, &result))) {
		raw_close(&pin);
		return outcome_of_making(result);
	}
	result = executable_open(executable, pin);
	if (exec.interpreter.kind != OUTCOME_PERMIT)
		return exec.interpreter;
	if (result && executable->is_detox_limit)
		report_about(executable->culprit, executable->problem);
	if (result)
		return returning(result);
	if (is_refused_as_code(executable))
		result = guards_refuse_code(call, request);
	if (!result && !executable->only_checks)
		result = replace_process(&exec);
	executable_close(executable);
	return outcome_of_making(result);
}

struct outcome exec_without_signals(struct call *call)
{
	struct thread *thread = thread_self();

	/* The new runtime sets the mask again. */
	thread->exec.mask = signals_pause();

	struct outcome outcome = thread->signal_waits ? OUTCOME(RESTART) : monitor_call(call);

	exec_release(thread);
	signals_resume(thread->exec.mask);
	return outcome;
}
