/* Collects the refused calls of a log, and runs the steps that draft rules for them. */
#include "policy/core/eval/refusal.h"
#include "policy/describe/call.h"
#include "policy/describe/verdict.h"
#include "policy/tools/authoring/draft_steps.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool compile_text(struct draft *draft, const char *text)
{
	compiler_free(&draft->compiler);
	draft->compiler = compile_bytes(draft->input, 0, text, strlen(text));
	if (draft->compiler)
		diagnostics_print(&draft->compiler->workspace, stderr);
	return draft->compiler && draft->compiler->image;
}

bool draft_start(struct draft *draft)
{
	return compile_text(draft, draft->original);
}

const char *draft_describe(struct draft *draft, const struct resolved_call *call)
{
	char buffer[PATH_MAX];
	struct text text = TEXT_OVER(buffer);
	struct request request;

	resolved_call_request(call, &request);
	request_print(&text, &request);
	return workspace_copy(&draft->workspace, buffer, text.length);
}

static bool is_first(struct draft *draft, const struct resolved_call *call, const struct request *request)
{
	char buffer[8 * PATH_MAX];
	struct text key = TEXT_OVER(buffer);

	text_format(&key, "%u %u %u", call->in_loader, call->user, call->is_datagram);
	for (unsigned i = 0; i < call->after_count; i++)
		text_format(&key, " after %s", call->after[i]);
	for (unsigned i = 0; i < call->file_count; i++)
		text_format(&key, " %u %s", call->files[i].exists, call->files[i].path);
	for (unsigned i = 0; i < request->act_count; i++)
		request_suggest(&key, request, &request->acts[i]);
	return (*trie_value(&draft->workspace, &draft->seen, buffer, key.length))++ == 0;
}

/* For a call that a written rule refuses: an allow at the end of the policy would never be reached. */
static void note_deliberate_refusal(struct draft *draft, const struct resolved_call *call,
                                    const struct request *request, const char *rule)
{
	char buffer[PATH_MAX];
	struct text name = TEXT_OVER(buffer);

	text_escaped(&name, rule, strlen(rule));
	if (!draft->overrides) {
		*VECTOR_ADD(&draft->workspace, &draft->deliberate_refusals, const char *) =
		        workspace_format(&draft->workspace, "%s refuses %s", buffer, draft_describe(draft, call));
		return;
	}

	const char *review = workspace_format(&draft->workspace, "%s refuses this; to allow it, put it first.", buffer);
	for (unsigned i = 0; i < request->act_count; i++)
		add_statement(
		        draft, TOPIC_OVERRIDES,
		        workspace_format(&draft->workspace, "%s:allow", exact_rule(draft, request, &request->acts[i])),
		        review);
}

static bool was_refused(const struct log_record *record)
{
	static const char *const refusals[] = {"deny", "errno(EACCES)", "errno(EPERM)", "errno(EROFS)", NULL};

	return record->is_audited || strcmp(record->rule, "mode:whitelist") == 0 ||
	       matches_any(record->verdict, refusals);
}

/*
 * Adds a call that the program has not made, but will make in its next run. The call is left out if a written rule
 * refuses it.
 */
static void foresee(struct draft *draft, struct resolved_call call, const char *path)
{
	struct request request;

	call.files[0] = (struct resolved_file){path, true, S_IFREG};
	if (!resolved_call_request(&call, &request))
		return;

	struct verdict verdict = resolved_call_judge(draft->compiler, &call, &request);
	if (verdict_is_refusal(verdict) && !verdict.rule && is_first(draft, &call, &request)) {
		struct resolved_call *copy = resolved_call_copy(&draft->workspace, &call);

		*VECTOR_ADD(&draft->workspace, &draft->needs, struct resolved_call *) = copy;
	}
}

/*
 * The next run finds files that this one leaves behind: a socket's file, which it has to remove, and the new policy,
 * which it sees if it lists that directory.
 */
static void foresee_leftovers(struct draft *draft, const struct resolved_call *call, const struct request *request)
{
	const char *path = call->files[0].path, *policy = draft->new_file;
	size_t directory = policy ? listed_directory(draft, request) : 0;

	if (request->call == CALL_bind && request->path_count)
		foresee(draft,
		        (struct resolved_call){.call = CALL_unlinkat,
		                               .arguments = {AT_FDCWD},
		                               .strings = {NULL, path},
		                               .file_count = 1,
		                               .program = call->program,
		                               .user = call->user},
		        path);
	if (directory && strrchr(policy, '/') == policy + directory && strncmp(path, policy, directory) == 0)
		foresee(draft, *call, policy);
}

void draft_add(struct draft *draft, const struct log_record *record)
{
	static const char *const implicit_rules[] = {"mode:whitelist", "guard exec", "", NULL};
	char buffer[PATH_MAX];
	struct text rule = TEXT_OVER(buffer);
	struct request request;

	if (record->capabilities) {
		observe_capabilities(draft, record);
		return;
	}
	if (record->call.call == CALL_UNKNOWN || !resolved_call_request(&record->call, &request))
		return;
	observe(draft, record, &request);
	if (draft->trusts_log && !record->is_traced) {
		if (!was_refused(record) || record->is_fault)
			return;
		text_string(&rule, record->rule);
	} else {
		struct verdict verdict = resolved_call_judge(draft->compiler, &record->call, &request);

		if (!verdict_is_refusal(verdict))
			return;
		policy_print_rule(&rule, draft->compiler->image, verdict);
	}
	if (!is_first(draft, &record->call, &request))
		return;
	if (!matches_any(buffer, implicit_rules)) {
		note_deliberate_refusal(draft, &record->call, &request, buffer);
		return;
	}

	struct resolved_call *copy = resolved_call_copy(&draft->workspace, &record->call);
	*VECTOR_ADD(&draft->workspace, &draft->needs, struct resolved_call *) = copy;
	foresee_leftovers(draft, copy, &request);
	draft->was_refused_a_name |= address_is_lookup(&request.address) && !record->is_audited;
	draft->makes_code |= strcmp(buffer, "guard exec") == 0;
}

static bool keep_refused(struct draft *draft)
{
	const struct resolved_call **needs = draft->needs.items;
	uint32_t kept = 0;
	struct request request;

	if (!compile_text(draft, workspace_format(&draft->workspace, "%s\n%s", draft->original, draft_text(draft))))
		return false;
	for (uint32_t i = 0; i < draft->needs.count; i++)
		if (resolved_call_request(needs[i], &request) &&
		    verdict_is_refusal(resolved_call_judge(draft->compiler, needs[i], &request)))
			needs[kept++] = needs[i];
	draft->needs.count = kept;
	return true;
}

bool draft_finish(struct draft *draft)
{
	/* In this order, since a rule for one kind of access can permit the later kinds too. */
	static const unsigned kinds[] = {ACCESS_WRITE, ACCESS_EXEC, ACCESS_READ, ACCESS_LOOKUP};

	observe_transient_names(draft);
	choose_trigger(draft);
	grant_given_folders(draft);
	grant_capabilities(draft);
	grant_temporary_folder(draft);
	grant_hosts(draft);
	grant_includes(draft);
	for (size_t i = 0; i < 2 * COUNT(kinds); i++) {
		if (!keep_refused(draft))
			return false;
		grant_files(draft, kinds[i / 2], i % 2 == 0);
	}
	if (!keep_refused(draft))
		return false;
	grant_calls(draft);
	if (draft->is_learning && draft->grants.count && keep_refused(draft))
		grant_companions(draft);
	if (draft->is_new)
		note_unused_calls(draft);
	return keep_refused(draft);
}
