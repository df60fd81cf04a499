/*
 * Recognises a daemon, and decides whether the rights that only its start needs can end once it serves.
 *
 * They can if the processes that accept connections are the workers of one that never does, since a reload is then that
 * process's work. They can also if the daemon shows no way to reload. Otherwise a reload may need them again.
 */
#include "policy/describe/call.h"
#include "policy/tools/authoring/draft_steps.h"

struct process {
	uint32_t parent;
	const char *program;
	bool accepts;
};

static struct process *process_of(struct draft *draft, uint32_t pid, bool may_add)
{
	struct service *service = &draft->service;
	uint32_t *place = trie_value(&draft->workspace, &service->by_pid, (const char *)&pid, sizeof pid);

	if (!*place && may_add) {
		VECTOR_ADD(&draft->workspace, &service->processes, struct process)->program = "";
		*place = service->processes.count;
	}
	return *place ? (struct process *)service->processes.items + *place - 1 : NULL;
}

static uint32_t *user_entry(struct draft *draft, uint32_t user)
{
	return trie_value(&draft->workspace, &draft->service.users, (const char *)&user, sizeof user);
}

bool runs_as(struct draft *draft, uint32_t user)
{
	return *user_entry(draft, user);
}

static bool binds_fixed_address(const struct request *request)
{
	return request->call == CALL_bind &&
	       (address_is_inet(&request->address) ? address_port(&request->address) != 0 : request->path_count != 0);
}

static bool is_after(const struct resolved_call *call, const char *trigger)
{
	for (unsigned i = 0; i < call->after_count; i++)
		if (strcmp(call->after[i], trigger) == 0)
			return true;
	return false;
}

void observe_service(struct draft *draft, const struct log_record *record, const struct request *request)
{
	struct service *service = &draft->service;
	struct process *process = process_of(draft, record->pid, true);
	enum operation_id operation = request->acts[0].operation;
	const char *program = record->call.program;

	if (strcmp(process->program, program) != 0)
		process->program = workspace_copy(&draft->workspace, program, strlen(program));
	if (!draft->program)
		*VECTOR_ADD(&draft->workspace, &draft->texts, const char *) = process->program;
	if (!draft->program || operation == OP_listen)
		draft->program = process->program;
	if (operation == OP_accept && !process->accepts)
		process->parent = record->parent;
	process->accepts |= operation == OP_accept;
	service->user_count += !runs_as(draft, record->call.user);
	*user_entry(draft, record->call.user) = true;
	service->has_accepted |= operation == OP_accept;
	service->has_become_ready |= is_after(&record->call, "ready");
	service->catches_reload |= record->catches_reload;
	service->watches_files |= operation == OP_inotify_add_watch;
	service->is_daemon |=
	        draft->is_learning &&
	        (service->has_become_ready || (binds_fixed_address(request) && address_is_inet(&request->address)));
}

static bool only_workers_accept(struct draft *draft)
{
	for (uint32_t i = 0; i < draft->service.processes.count; i++) {
		const struct process *process = (struct process *)draft->service.processes.items + i;
		const struct process *parent = process->accepts ? process_of(draft, process->parent, false) : NULL;

		if (process->accepts && (!parent || parent->accepts || strcmp(parent->program, process->program) != 0))
			return false;
	}
	return true;
}

/* The kind of right, if it is one that is worth taking from a daemon that serves; or NULL. */
static const char *start_right(const struct request *request)
{
	const struct path *path = request->paths;

	switch (request->acts[0].operation) {
	case OP_open:
		return !(path->access & ACCESS_WRITE) && path->state == PATH_EXISTS && is_secret_file(path->resolved)
		               ? "its secrets"
		               : NULL;
	case OP_bind:
		return binds_fixed_address(request) ? "bind" : NULL;
	case OP_execve:
		return "the programs that it runs";
	case OP_chroot:
	case OP_setuid:
	case OP_setresuid:
	case OP_setgid:
	case OP_setresgid:
	case OP_setgroups:
		return "its change of user or root";
	default:
		return NULL;
	}
}

const char *trigger_for(struct draft *draft, const struct resolved_call *call, const struct request *request)
{
	const char *trigger = draft->service.trigger;

	return trigger && !is_after(call, trigger) && start_right(request) ? trigger : NULL;
}

static void propose(struct draft *draft, const char *trigger)
{
	struct trie *seen = NEW(&draft->workspace, struct trie);
	char buffer[256];
	struct text list = TEXT_OVER(buffer);
	struct request request;

	/* The kinds that it also needs later are struck out first. */
	for (int is_before = 0; is_before < 2; is_before++)
		for (size_t i = 0; i < draft->needs.count; i++) {
			const char *right =
			        resolved_call_request(draft_need(draft, i), &request) ? start_right(&request) : NULL;

			if (right && is_after(draft_need(draft, i), trigger) != is_before &&
			    !(*trie_value(&draft->workspace, seen, right, strlen(right)))++ && is_before)
				text_format(&list, "%s%s", list.length ? ", " : "", right);
		}
	if (list.length)
		add_note(draft, workspace_format(&draft->workspace,
		                                 "Unless a reload needs them, add `until %s` to the rules for: %s.",
		                                 trigger, buffer));
}

void choose_trigger(struct draft *draft)
{
	struct service *service = &draft->service;
	const char *trigger = service->has_accepted ? "accept" : service->has_become_ready ? "ready" : NULL;

	/* It serves on a unix socket, or on one from a service manager. */
	service->is_daemon |= draft->is_learning && service->has_accepted && !draft->binds;
	if (!trigger || !service->is_daemon || !draft->is_new)
		return;
	if ((service->has_accepted && only_workers_accept(draft)) ||
	    !(service->catches_reload || service->watches_files))
		service->trigger = trigger;
	else
		propose(draft, trigger);
}
