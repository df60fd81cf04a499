/*
 * The launch, in order: open the program, compile the policy, build the floor and the runtime's image, drop privileges,
 * and execute the runtime.
 */
#include "sandboxd/launch/launch.h"

#include "base_arch.h"
#include "guards/floor/privileges.h"
#include "policy/core/eval/handlers.h"
#include "policy/describe/capabilities.h"
#include "sandboxd/abi/handover.h"
#include "sandboxd/abi/patch_lists.h"
#include "sandboxd/launch/confine.h"
#include "sandboxd/launch/early_search.h"
#include "sandboxd/launch/environment.h"
#include "sandboxd/launch/full_floor.h"
#include "sandboxd/launch/handler_memory.h"
#include "sandboxd/launch/host_names.h"
#include "sandboxd/launch/lifeline.h"
#include "sandboxd/launch/log_target.h"
#include "sandboxd/launch/private_folders.h"
#include "sandboxd/launch/program.h"
#include "sandboxd/launch/runtime_image.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

void launch_fail(const char *format, ...)
{
	const char *reason = strerror(errno);
	va_list arguments;

	fputs("detox: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, ": %s\n", reason);
	exit(EXIT_SANDBOX_FAILED);
}

/*
 * A host may randomize addresses more widely than the kernel's default, by vm.mmap_rnd_bits, which only root can read.
 * The high bits of detox's own address were drawn from that wider range, so programs reuse them. The runtime draws the
 * low bits anew for each program.
 */
static uint64_t pie_shift(void)
{
	const struct layout layout = cpu_layout(getauxval(AT_EXECFN));
	uint64_t offset = getauxval(AT_PHDR) - layout.pie_base;

	/* Anywhere else, detox was not placed as a position-independent program. */
	return offset < layout.pie_base / 4 ? align_down(offset, layout.pie_pages * (size_t)getpagesize()) : 0;
}

static struct settings settings_for(const struct launch *launch)
{
	struct settings settings = {.rewrite = launch->rewrite};

	settings.seed = launch->has_seed ? launch->seed : arc4random();
	settings.pie_shift = pie_shift();
	settings.walks_stacks = launch->walks_stacks;
	settings.mvx = launch->mvx.settings;
	settings.gives_hints = launch->gives_hints;
	settings.may_seal = prctl(PR_GET_SECCOMP) == 0;
	log_target_choose(&settings, launch);
	return settings;
}

static void take_guards(struct settings *settings)
{
	const bool *guards = settings->policy->settings.guards;

	settings->guard_exec = guards[GUARD_EXEC];
	settings->guard_stack = guards[GUARD_STACK];
	settings->guard_caller = guards[GUARD_CALLER];
	settings->walks_stacks |= settings->guard_stack || policy_place_count(settings->policy) > 0;
}

static bool has_notify_socket(void)
{
	const char *socket = getenv("NOTIFY_SOCKET");

	return socket && *socket;
}

static void set_environment(const struct settings *settings)
{
	bool had_socket = has_notify_socket();

	environment_apply(settings->policy);
	if (has_notify_socket() || settings->learns || !triggers_named(settings->policy, "ready"))
		return;
	/* One policy must not keep another's rules from ending. */
	if (had_socket && settings->policy->layer_count) {
		fputs("detox: an environment statement drops NOTIFY_SOCKET, which `until ready` needs\n", stderr);
		exit(EXIT_SANDBOX_FAILED);
	}
	fputs("detox: warning: the program gets no NOTIFY_SOCKET, so the rules with `until ready` never end\n", stderr);
}

static void note_privileges(struct settings *settings, const struct launch *launch)
{
	if (!launch->audit && !launch->is_quiet && settings->policy->settings.capabilities != UINT64_MAX)
		settings->dropped_capabilities = privileges_held() & ~settings->policy->settings.capabilities;

	const struct passwd *user =
	        launch->user && settings->dropped_capabilities ? privileges_user(launch->user) : NULL;

	settings->first_user = user ? user->pw_uid : geteuid();
	for (unsigned call = 1; settings->dropped_capabilities && call < CALL_COUNT; call++) {
		const struct plan *plan = policy_plan(settings->policy, call);

		if ((!plan->settled || action_permits(plan->verdict.action)) &&
		    capabilities_of_call(call) & settings->dropped_capabilities & ~FILE_CAPABILITIES)
			settings->call_marks[call] |= CALL_MAY_MISS_CAPABILITY;
	}
}

static void choose_addons(struct settings *settings, const struct launch *launch)
{
	const bool is_used[ADDON_COUNT] = {
	        [ADDON_mvx] = settings->mvx.followers,
	        [ADDON_trace] = launch->trace,
	        [ADDON_injection] = settings->policy->counter_count,
	        [ADDON_hooks] = image_hook_count(settings->policy),
	        [ADDON_handlers] = image_handler_count(settings->policy),
	        [ADDON_phases] = settings->policy->trigger_count,
	        [ADDON_learning] = launch->learns,
	        [ADDON_hosts] = host_names.table,
	        [ADDON_stats] = launch->stats,
	};

	for (unsigned id = 0; id < ADDON_COUNT; id++)
		settings->addons |= is_used[id] << id;
}

static void open_descriptors(int descriptors[DESCRIPTOR_COUNT], const struct launch *launch,
                             const struct settings *settings)
{
	descriptors[DESCRIPTOR_STATS] = launch->stats && settings->stderr_inode ? dup(STDERR_FILENO) : -1;
	descriptors[DESCRIPTOR_PROC] = open("/proc", O_PATH | O_DIRECTORY);
	if (descriptors[DESCRIPTOR_PROC] < 0)
		launch_fail("cannot open /proc");
	descriptors[DESCRIPTOR_RINGS] = launch->trace             ? *launch->trace
	                                : settings->mvx.followers ? launch->mvx.rings
	                                                          : -1;
	descriptors[DESCRIPTOR_BEQUESTS] = settings->mvx.followers ? launch->mvx.bequests : -1;
	descriptors[DESCRIPTOR_SHARED] = handlers_open_shared(settings->policy);
	descriptors[DESCRIPTOR_LINK] = -1;
	descriptors[DESCRIPTOR_HOSTS] = host_names.descriptor;
	descriptors[DESCRIPTOR_LOG] = log_target_open(settings, launch);
}

static void read_signal_state(struct handover *handover)
{
	static const int reserved[] = {SIGBUS, SIGSEGV, SIGSYS};
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	memcpy(&handover->blocked, &blocked, sizeof handover->blocked);
	for (size_t i = 0; i < COUNT(reserved); i++) {
		struct sigaction action;

		if (sigaction(reserved[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			handover->ignored |= 1UL << (reserved[i] - 1);
	}
}

/* Returns only on failure. `known_size` may be 0. */
static void execute_runtime(const struct executable *executable, struct handover *handover, const void *known_sites,
                            size_t known_size)
{
	_Alignas(16) char room[4 * PATH_MAX + 2 * KNOWN_SITES_SIZE];
	struct arena arena = {room, sizeof room, 0};
	size_t count = 0;

	while (environ[count])
		count++;
	handover->string_count = known_size ? 3 : 2;

	char **envp = calloc(count + handover->string_count + 1, sizeof *envp);

	if (!envp)
		launch_fail("cannot copy the environment");
	memcpy(envp, environ, count * sizeof *envp);
	envp[count++] = handover_encode(&arena, HANDOVER_NAME, executable->name, strlen(executable->name) + 1);
	if (known_size)
		envp[count++] = handover_encode(&arena, HANDOVER_KNOWN_SITES, known_sites, known_size);
	envp[count] = handover_encode(&arena, HANDOVER_STRUCT, handover, sizeof *handover);

	fcntl(executable->program, F_SETFD, 0);
	fcntl(executable->loader, F_SETFD, 0);
	execveat(handover->descriptors[DESCRIPTOR_RUNTIME], "", (char **)executable->argv, envp, AT_EMPTY_PATH);
	free(envp);
}

/* An audit has no floor. */
static bool has_supervisor(const struct launch *launch)
{
	return launch->floor == FLOOR_FULL && !launch->audit;
}

int launch_prepare(struct launch *launch, struct prepared *prepared)
{
	if (prctl(PRCTL_IN_DETOX, 0, 0, 0, 0) == 1) {
		fputs("detox: this process is already in a detox sandbox, and they do not nest; "
		      "give a child fewer rights with `in` rules\n",
		      stderr);
		return EXIT_SANDBOX_FAILED;
	}

	/* Before any file is opened, which could take the number of a closed stderr. */
	prepared->settings = settings_for(launch);

	struct settings *settings = &prepared->settings;
	struct executable *executable = &prepared->executable;
	int status = program_open(executable, launch->argv);

	/* The versions of mvx are prepared in one process and forked later, so each searches for itself. */
	bool prepares_search = !status && launch->rewrite != REWRITE_TRAP && !settings->mvx.followers;

	if (prepares_search)
		early_search_start(executable);
	/* The policy is compiled even if the program is missing, so that both errors are reported. */
	launch->policy.program = status ? NULL : program_path(executable->program);
	launch->policy.private_name = launch->policy.private_name ?: private_folders_choose_name();
	settings->policy = policy_load(&launch->policy, &prepared->policy_size);
	if (!settings->policy || status)
		return settings->policy ? status : EXIT_SANDBOX_FAILED;
	if (!launch->has_floor)
		launch->floor = settings->policy->settings.floor;
	take_guards(settings);
	/* Without that guard, the allowed calls of a site that a forged cache hides would not be trapped. */
	if (prepares_search && has_supervisor(launch) && settings->guard_caller)
		full_floor_open_cache(settings);
	if (settings->guard_exec && executable->violates_guard_exec) {
		fprintf(stderr, "detox: the program " EXECUTABLE_VIOLATES_GUARD_EXEC "\n");
		if (!launch->audit)
			return EXIT_CANNOT_EXECUTE;
	}
	return 0;
}

void launch_surround(const struct launch *launch, const struct prepared *prepared)
{
	set_environment(&prepared->settings);
	private_folders_make(launch, prepared->settings.policy);
	host_names_start(launch, prepared->settings.policy);
}

void launch_enter(const struct launch *launch, struct prepared *prepared)
{
	struct settings *settings = &prepared->settings;
	const struct executable *executable = &prepared->executable;

	settings->has_notify_socket = has_notify_socket();
	settings->first_pid = getpid();
	note_privileges(settings, launch);
	choose_addons(settings, launch);

	struct runtime_image image = runtime_image_place();
	struct handover handover = {.is_first = true,
	                            .loader = executable->loader,
	                            .descriptors = {[DESCRIPTOR_CHANNEL] = -1, [DESCRIPTOR_TOKEN] = -1}};

	if (has_supervisor(launch))
		full_floor_open(launch, settings, handover.descriptors);

	struct rulesets rulesets = confine_prepare(launch, settings, &image.gate, executable);

	open_descriptors(handover.descriptors, launch, settings);
	handover.descriptors[DESCRIPTOR_PROGRAM] = executable->program;
	handover.descriptors[DESCRIPTOR_RUNTIME] = runtime_image_write(&image, settings, prepared->policy_size);
	read_signal_state(&handover);

	host_names_await(settings->policy);
	confine_enter(launch, settings, &rulesets, executable);
	if (settings->is_supervised) {
		full_floor_enter(handover.descriptors[DESCRIPTOR_LOG]);
		handover.descriptors[DESCRIPTOR_LOG] = -1;
	}
	handover.descriptors[DESCRIPTOR_LIFELINE] = lifeline_held_end();

	const void *known_sites;
	size_t known_size = early_search_finish(&known_sites);

	execute_runtime(executable, &handover, known_sites, known_size);
	/* The known sites only save time, so they are left out if they make the exec too large. */
	if (errno == E2BIG && known_size)
		execute_runtime(executable, &handover, NULL, 0);
	launch_fail("cannot execute the runtime");
}

int launch_program(struct launch *launch)
{
	/* It must last until the exec. */
	static struct prepared prepared;
	int status = launch_prepare(launch, &prepared);

	if (status)
		return status;
	launch_surround(launch, &prepared);
	launch_enter(launch, &prepared);
}
