/* The marks of rules on addresses, where there is no supervisor. Landlock sees only ports, and sockets' directories. */
#include "guards/floor/mark_survey.h"

#define WHY_NO_LANDLOCK "this host has no Landlock"

static struct mark caused_by_clause(const struct policy_image *policy, struct mark mark, uint32_t clause)
{
	return mark_caused_by(mark, clause ? image_clause(policy, clause)->rule : 0);
}

static struct mark mark_unconfined_socket(const struct landlock *landlock)
{
	const struct policy_image *policy = landlock->floor->policy;
	struct mark mark = mark_of(HOLD_MONITOR_ONLY, NULL);

	switch (landlock->socket_paths) {
	case SOCKET_PATHS_CONFINED:
		mark.why = landlock->abi > 0 ? "this kernel's Landlock does not check the paths of sockets"
		                             : WHY_NO_LANDLOCK;
		return mark;
	case SOCKET_PATHS_ANYWHERE:
		mark.why = "the policy permits sockets at almost any path, and Landlock cannot make exceptions";
		return caused_by_clause(policy, mark, landlock->any_socket_clause);
	case SOCKET_PATHS_ANY_ROOT:
		mark.why = "the policy permits a chroot to any directory, whose /dev/log the runtime must then reach";
		return caused_by_clause(policy, mark, landlock->any_socket_clause);
	case SOCKET_PATHS_WOULD_REFUSE:
		break;
	}
	mark.why = "to check the paths of sockets, Landlock would refuse mounts or tracing that the policy permits";
	return mark;
}

/* A granted directory in which a pattern of the chain lies, or NULL. */
static const struct region *granted_around(const struct landlock *landlock, uint32_t chain)
{
	const struct policy_image *policy = landlock->floor->policy;
	const struct region *found = NULL;

	for (; chain && !found; chain = image_test(policy, chain)->next) {
		const struct test *test = image_test(policy, chain);

		if (test->kind == TEST_ALL || test->kind == TEST_ANY)
			found = granted_around(landlock, test->operand);
		else if (test->kind == TEST_PATTERN || test->kind == TEST_REGEX)
			found = socket_directory_of(landlock,
			                            (struct bytes){image_string(policy, test->pattern.literal),
			                                           test->pattern.literal_length});
	}
	return found;
}

/* None of these stops a strict floor: to refuse one unix socket, as includes do with nscd's, is no network rule. */
static struct mark mark_socket_path(const struct landlock *landlock, const struct clause *clause)
{
	const struct policy_image *policy = landlock->floor->policy;
	bool permits = clause_permits(policy, clause);

	if (!(landlock->held.files & FILE_RESOLVE_UNIX))
		return mark_unconfined_socket(landlock);

	const struct region *granted = permits ? socket_directory_of(landlock, (struct bytes){"", 0})
	                                       : granted_around(landlock, clause->tests);
	struct mark mark = mark_of(HOLD_MONITOR_ONLY, "it lies within a directory whose sockets Landlock grants");

	if (granted)
		return granted->clause ? caused_by_clause(policy, mark, granted->clause) : mark;
	return mark_of(HOLD_WIDER, permits ? "Landlock grants sockets by their whole directory"
	                                   : "Landlock refuses sockets outside the directories that it grants, unless "
	                                     "the sandbox made them");
}

/* A refusal of addresses is not held because of the first rule that permits some, or else because of the mode. */
static struct mark blame_permit(const struct survey *survey, struct mark mark)
{
	const struct policy_image *policy = survey->floor->policy;
	struct clause_walk walk = clause_walk_start(policy, survey->operation, false);

	for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));)
		if (clause_permits(policy, clause) && !(clause->needs & NEED_PATHS))
			return mark_caused_by(mark, clause->rule);
	return mode_permits(policy) ? mark_caused_by(mark, 0) : mark;
}

struct mark mark_address(const struct survey *survey, const struct clause *clause)
{
	const struct landlock *landlock = survey->landlock;
	const struct policy_image *policy = survey->floor->policy;
	bool binds = survey->operation == OP_bind, permits = clause_permits(policy, clause);
	unsigned tcp = binds ? PORT_BIND : PORT_CONNECT, udp = binds ? PORT_BIND_UDP : PORT_CONNECT_UDP;
	struct mark mark =
	        mark_of(HOLD_MONITOR_ONLY, "Landlock cannot check addresses, other than by a list of permitted ports");

	if (clause->needs & NEED_PATHS)
		return survey->operation == OP_connect ? mark_socket_path(landlock, clause) : mark;
	if (landlock->held.ports & tcp && (permits || refuses_all_but(policy, clause) || refuses_all(policy, clause)))
		return mark_of(HOLD_WIDER,
		               landlock->held.ports & udp
		                       ? "Landlock holds the TCP and UDP ports, but not hosts or other protocols"
		                       : "Landlock holds the TCP ports, but not hosts or other protocols");
	if (landlock->wanted.ports & ~landlock->held.ports & tcp)
		mark.why = landlock->abi > 0 ? "this kernel's Landlock has no TCP ports" : WHY_NO_LANDLOCK;
	else if (!permits)
		mark = blame_permit(survey, mark);
	mark.fails_strict = !permits || !mode_permits(policy);
	return mark;
}
