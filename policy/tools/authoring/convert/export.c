/* Writes a filter as a seccomp profile of the OCI, or as a drop-in for a systemd unit. */
#include "policy/tools/authoring/capability_names.h"
#include "policy/tools/authoring/convert/convert.h"

#include <errno.h>

#define LINE_WIDTH 100

static bool has_conditions(const struct filter_case *one)
{
	return !is_always(&one->when);
}

static void print_oci_action(struct verdict verdict, const char *key, const char *errno_key, FILE *out)
{
	static const char *const names[] = {[ACTION_DENY] = "KILL_PROCESS",
	                                    [ACTION_ERRNO] = "ERRNO",
	                                    [ACTION_RETURN] = "ERRNO",
	                                    [ACTION_LOG] = "LOG",
	                                    [ACTION_ALLOW] = "ALLOW"};

	fprintf(out, "\"%s\": \"SCMP_ACT_%s\"", key, names[verdict.action]);
	if (verdict.action == ACTION_ERRNO || verdict.action == ACTION_RETURN)
		fprintf(out, ", \"%s\": %ld", errno_key, -verdict.result);
}

static void print_oci_conditions(const struct conjunction *when, FILE *out)
{
	const char *before = ", \"args\": [";

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		if (when->masks[i]) {
			fprintf(out,
			        "%s{\"index\": %u, \"op\": \"SCMP_CMP_MASKED_EQ\", \"value\": %lu, \"valueTwo\": %lu}",
			        before, i, when->masks[i], when->values[i]);
			before = ", ";
		}
	fputc(']', out);
}

/*
 * Prints this call's name, and those of the later calls that get the same verdict unconditionally. The later ones are
 * removed from the filter, so that they are printed only once.
 */
static void print_oci_names(struct filter *filter, unsigned first, struct verdict verdict, FILE *out)
{
	int column = fprintf(out, "\"%s\"", call_spelling(first)->name);

	for (unsigned call = first + 1; call < CALL_COUNT; call++) {
		const struct filter_case *other = filter->cases[call];

		if (!other || has_conditions(other) || !same_action(other->verdict, verdict))
			continue;
		column = column > LINE_WIDTH ? fprintf(out, ",\n      ") : column + fprintf(out, ", ");
		column += fprintf(out, "\"%s\"", call_spelling(call)->name);
		filter->cases[call] = NULL;
	}
}

/*
 * runc answers ENOSYS to every call whose number is above the highest that a profile names. To give those calls the
 * default action, the profile has to name them.
 */
static void name_newer_calls(struct filter *filter)
{
	if (action_permits(filter->otherwise.action) ||
	    same_action(filter->otherwise, (struct verdict){.action = ACTION_ERRNO, .result = -ENOSYS}))
		return;
	/*
	 * Every such profile names openat2, which runc needs. All later calls are named, since runc's libseccomp may
	 * know only some of them.
	 */
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		if (call_number(call) > call_number(CALL_openat2) && !filter->cases[call]) {
			filter->cases[call] = NEW(filter->workspace, struct filter_case);
			filter->cases[call]->verdict = filter->otherwise;
		}
	}
}

void export_oci(struct filter *filter, FILE *out)
{
	const char *before = "";

	if (filter->image->settings.capabilities != UINT64_MAX)
		filter_lose(filter, "capabilities: set those in the container's configuration");
	if (!action_permits(filter->otherwise.action))
		filter_lose(filter, "no_new_privs: give the container no-new-privileges, or runc is refused as it "
		                    "drops privileges");
	name_newer_calls(filter);
	fputs("{\n  ", out);
	print_oci_action(filter->otherwise, "defaultAction", "defaultErrnoRet", out);
	fprintf(out, ",\n  \"architectures\": [\"%s\"],\n  \"syscalls\": [", cpu_seccomp_name);
	for (unsigned call = 1; call < CALL_COUNT; call++)
		for (const struct filter_case *one = filter->cases[call]; one; one = one->next) {
			fprintf(out, "%s\n    {\"names\": [", before);
			if (has_conditions(one))
				fprintf(out, "\"%s\"", call_spelling(call)->name);
			else
				print_oci_names(filter, call, one->verdict, out);
			fputs("], ", out);
			print_oci_action(one->verdict, "action", "errnoRet", out);
			if (has_conditions(one))
				print_oci_conditions(&one->when, out);
			fputc('}', out);
			before = ",";
		}
	fputs("\n  ]\n}\n", out);
}

/* A line that starts with ~ refuses. After an allowing line, it can still give a call an errno of its own. */
static void print_unit_calls(struct filter *filter, bool permitted, FILE *out)
{
	int column = 0;

	for (unsigned call = 1; call < CALL_COUNT; call++) {
		const struct filter_case *one = filter->cases[call];

		if (!one || action_permits(one->verdict.action) != permitted)
			continue;
		if (column > LINE_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%s%s",
		                  column      ? " "
		                  : permitted ? "SystemCallFilter="
		                              : "SystemCallFilter=~",
		                  call_spelling(call)->name);
		if (!permitted)
			column += one->verdict.action == ACTION_DENY ? fprintf(out, ":kill")
			                                             : fprintf(out, ":%ld", -one->verdict.result);
	}
	if (column)
		fputc('\n', out);
}

void export_systemd(struct filter *filter, FILE *out)
{
	const struct policy_settings *settings = &filter->image->settings;
	bool is_whitelist = !action_permits(filter->otherwise.action);
	char buffer[1024];
	struct text capabilities = TEXT_OVER(buffer);

	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (filter->cases[call] && filter->cases[call]->verdict.action == ACTION_LOG)
			filter_lose(filter, "log: such calls are allowed, and not recorded");
	if (is_whitelist)
		filter_lose(filter, "systemd also allows its set @default");
	if (filter->losses.count)
		fputs("# What systemd cannot express:\n", out);
	for (uint32_t i = 0; i < filter->losses.count; i++)
		fprintf(out, "#   %s\n", ((const char **)filter->losses.items)[i]);
	/* A line that lists things adds to the unit's own list, unless an empty assignment comes first. */
	fputs("[Service]\nNoNewPrivileges=yes\nSystemCallArchitectures=\nSystemCallArchitectures=native\n", out);
	print_capabilities(&capabilities, settings->capabilities);
	if (settings->capabilities != UINT64_MAX)
		fputs("CapabilityBoundingSet=\n", out);
	if (settings->capabilities != UINT64_MAX && *buffer)
		fprintf(out, "CapabilityBoundingSet=%s\n", buffer);
	if (settings->guards[GUARD_EXEC])
		fputs("MemoryDenyWriteExecute=yes\n", out);
	if (filter->otherwise.action == ACTION_ERRNO)
		fprintf(out, "SystemCallErrorNumber=%ld\n", -filter->otherwise.result);
	else if (is_whitelist)
		fputs("SystemCallErrorNumber=\n", out);
	/* Without the empty assignment, the unit's own lines would add to the whitelist, or make it a blacklist. */
	if (is_whitelist) {
		fputs("SystemCallFilter=\n", out);
		print_unit_calls(filter, true, out);
	}
	print_unit_calls(filter, false, out);
}
