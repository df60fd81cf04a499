#include "sandboxd/runtime/report/capability_notice.h"

#include "base/raw.h"
#include "policy/core/eval/pattern.h"
#include "policy/describe/call.h"
#include "policy/describe/capabilities.h"
#include "sandboxd/monitor/monitor.h"
#include "sandboxd/records/fingerprint.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/report/kinds.h"
#include "sandboxd/runtime/threads/thread.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PERMISSIONS (CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(DAC_OVERRIDE))

/* Landlock gives EACCES too, but has no say in access(). */
static bool lacks_permission(const struct path *path, enum operation_id operation)
{
	int mode = (path->access & ACCESS_READ ? R_OK : 0) | (path->access & ACCESS_WRITE ? W_OK : 0);
	struct bytes above = parent_directory((struct bytes){path->given, path->given_length});
	char directory[PATH_MAX + 1];
	long result =
	        operation == OP_open || !(mode & W_OK) ? RAW(faccessat, path->directory, path->given, mode) : -ENOENT;

	if (result != -ENOENT || !(mode & W_OK))
		return result == -EACCES;
	memcpy(directory, above.start, above.length);
	memcpy(directory + above.length, above.length || path->given[0] == '/' ? "/" : ".", 2);
	return RAW(faccessat, path->directory, directory, W_OK | X_OK) == -EACCES;
}

/* Landlock gives EPERM for a signal to a process outside the sandbox, whoever owns that. */
static bool may_signal_other_user(int process, uint32_t user)
{
	char name[16];
	struct text text = TEXT_OVER(name);
	struct stat status;

	text_format(&text, "%d", process);
	return !(sandbox.settings->dropped_capabilities & CAPABILITY(SETUID)) ||
	       (RAW(newfstatat, descriptor(DESCRIPTOR_PROC), name, &status, 0) == 0 && status.st_uid != user);
}

/* A process that has left root would have lost the capability anyway, and other users expect to be refused files. */
static bool would_have_helped(uint64_t capability, const struct request *request)
{
	uint32_t user = (uint32_t)RAW(geteuid);
	bool is_barred = false;

	if (user && (user != sandbox.settings->first_user || capability & FILE_CAPABILITIES))
		return false;
	if (capability == CAPABILITY(KILL))
		return may_signal_other_user((int)request->arguments[0], user);
	if (!(capability & PERMISSIONS))
		return true;
	for (unsigned i = 0; i < request->path_count; i++)
		is_barred |= lacks_permission(&request->paths[i], request->acts[0].operation);
	return is_barred && sandbox.settings->dropped_capabilities & CAPABILITY(DAC_OVERRIDE);
}

static void say(const struct request *request, long result, uint64_t capability)
{
	char call[512], name[32];
	struct text call_text = TEXT_OVER(call), name_text = TEXT_OVER(name);

	request_print(&call_text, request);
	capabilities_print(&name_text, capability);
	report_message("%s %s for want of a capability that detox has dropped; to keep it: capabilities:%s", call,
	               result ? "has failed, most likely" : "gives a socket whose messages will be refused", name);
}

/* The call's arguments may point to copies that are gone, so they are taken from the registers again. */
__attribute__((noinline)) void capability_notice(const struct call *call, long result)
{
	const struct plan *plan = policy_plan(sandbox.policy, call->id);
	const struct thread *thread = thread_self();
	uint64_t candidates = capabilities_of_call(call->id) & sandbox.settings->dropped_capabilities;
	uint64_t arguments[CALL_ARGUMENTS];
	struct request request;

	if (!candidates || thread->filters || thread->last_refused == thread->slow_calls ||
	    (plan->settled && !action_permits(plan->verdict.action)))
		return;
	registers_arguments(call->registers, arguments);
	if (request_read(&request, call->monitor->task, call->id, arguments,
	                 NEED_PATHS | NEED_ADDRESS | NEED_STRUCTS | NEED_STRINGS))
		return;

	long failure = result < 0 ? result : 0;
	uint64_t capability = capability_for_failure(&request, failure, candidates);

	if (capability && would_have_helped(capability, &request) &&
	    kind_is_new(fingerprint_mix(FINGERPRINT_START, capability)))
		say(&request, failure, capability);
}
