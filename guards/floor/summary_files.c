/* The summary's lines on files. They list what Landlock grants, or under the full floor what the policy permits. */
#include "guards/floor/delegation.h"
#include "guards/floor/summary_lines.h"

#include <string.h>

#define DESCRIPTORS "inherited descriptors"
#define ANY_FILE "any file that its user can"

static bool is_of_base(const struct policy_image *policy, uint32_t clause)
{
	return clause && image_rule(policy, image_clause(policy, clause)->rule)->origin == ORIGIN_BASE;
}

static bool is_of_author(const struct policy_image *policy, uint32_t clause)
{
	return clause && !rule_is_shipped(policy, image_clause(policy, clause)->rule);
}

/* Whether a grant on a directory above gives the same. */
static bool is_covered(const struct landlock *landlock, const struct region *region, unsigned rights)
{
	struct bytes above = parent_directory(region_path(region));

	return !(region->rights & rights & ~granted_rights_at(landlock, above.start, above.length));
}

/* What /dev/stdout and its kin lead to in a run is not what they lead to here. */
static bool is_on_descriptors(const struct policy_image *policy, const struct clause *clause)
{
	if (clause->key)
		return path_is_within(key_start(policy, clause), "/proc/self/fd") &&
		       key_start(policy, clause).length > strlen("/proc/self/fd");
	for (uint32_t test = clause->tests; test; test = image_test(policy, test)->next)
		if (image_test(policy, test)->kind == TEST_LINK_PATTERN)
			return true;
	return false;
}

static void gather_granted(struct phrase *phrase, const struct landlock *landlock, unsigned rights, bool of_author)
{
	const struct policy_image *policy = landlock->floor->policy;

	for (size_t i = 0; i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];
		const struct clause *clause = image_clause(policy, region->clause);

		if (is_of_base(policy, region->clause) || is_of_author(policy, region->clause) != of_author ||
		    is_covered(landlock, region, rights))
			continue;
		if (region->clause && is_on_descriptors(policy, clause))
			phrase_item(phrase, DESCRIPTORS);
		else
			phrase_path(phrase, region_path(region), region->is_tree ? "/*" : "");
	}
}

static bool is_only_on_exec(const struct clause *clause)
{
	return clause->operation == OP_execve;
}

static bool covers_every_path(const struct policy_image *policy, const struct clause *clause)
{
	return clause->key ? has_every_path(policy, &image_test(policy, clause->key)->pattern)
	                   : !(clause->needs & NEED_PATHS);
}

/* Whether the policy gives one of the rights on every path that it does not refuse by name. */
static bool permits_everywhere(const struct landlock *landlock, unsigned rights)
{
	const struct policy_image *policy = landlock->floor->policy;

	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);

		if (landlock->clauses[index].rights & rights && clause_permits(policy, clause) &&
		    !is_only_on_exec(clause) && covers_every_path(policy, clause))
			return true;
	}
	return mode_permits(policy) && rights & ~landlock->wanted.files;
}

static void gather_permitted(struct phrase *phrase, const struct landlock *landlock, unsigned rights, bool of_author)
{
	const struct policy_image *policy = landlock->floor->policy;

	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);

		if (!(landlock->clauses[index].rights & rights) || !clause_permits(policy, clause) ||
		    is_of_base(policy, index) || is_of_author(policy, index) != of_author)
			continue;
		if (is_only_on_exec(clause) && covers_every_path(policy, clause))
			phrase_item(phrase, "any file that it may execute");
		else if (is_on_descriptors(policy, clause))
			phrase_item(phrase, DESCRIPTORS);
		else if (clause->key && (clause->by_access || clause->operation != OP_rename))
			phrase_pattern(phrase, policy, &image_test(policy, clause->key)->pattern);
		else
			phrase_rule(phrase, "what ", policy, clause->rule, " permits");
	}
}

static bool cuts_into_permit(const struct landlock *landlock, const struct clause *refusal, unsigned rights)
{
	const struct policy_image *policy = landlock->floor->policy;

	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);

		if (landlock->clauses[index].rights & rights && clause_permits(policy, clause) &&
		    !is_on_descriptors(policy, clause) && clauses_may_overlap(policy, refusal, clause))
			return true;
	}
	return false;
}

/* Names only refusals that are held whole. A refusal that is left out makes the line say more than the code can do. */
static void say_exceptions(struct phrase *phrase, const struct summary_source *source, unsigned rights,
                           bool is_everywhere)
{
	const struct policy_image *policy = source->floor->policy;

	for (uint32_t index = 1; index < policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(policy, index);

		if (source->landlock->clauses[index].rights & rights && clause->key &&
		    !clause_permits(policy, clause) && !is_only_on_exec(clause) && is_of_author(policy, index) &&
		    mark_is_held(&source->marks[clause->rule]) &&
		    (is_everywhere || cuts_into_permit(source->landlock, clause, rights)))
			phrase_pattern(phrase, policy, &image_test(policy, clause->key)->pattern);
	}
	if (!phrase->count)
		return;
	phrase_add(phrase, ", except what the policy refuses in ");
	phrase_list(phrase);
}

static bool is_unrestricted(const struct summary_source *source, unsigned rights)
{
	if (source->floor->mode == FLOOR_FULL)
		return permits_everywhere(source->landlock, rights);
	return rights & (~held_by_landlock(source).files | granted_rights_at(source->landlock, "", 0));
}

/* Says where the code has one of the rights, and returns whether that is everywhere. `besides` ends a list. */
static bool say_where(struct phrase *phrase, const struct summary_source *source, unsigned decisive, unsigned listed,
                      const char *besides)
{
	bool is_full = source->floor->mode == FLOOR_FULL, is_everywhere = is_unrestricted(source, decisive);

	for (int of_author = 1; of_author >= 0 && !is_everywhere; of_author--)
		(is_full ? gather_permitted : gather_granted)(phrase, source->landlock, listed, of_author);

	bool is_empty = !phrase->count;

	phrase_say(phrase, "%s", is_everywhere ? ANY_FILE : !is_empty ? "" : besides ?: "nothing");
	phrase_list(phrase);
	if (is_full && (is_everywhere || !is_empty))
		say_exceptions(phrase, source, decisive, is_everywhere);
	if (besides && !is_empty)
		phrase_say(phrase, "%s", besides);
	return is_everywhere;
}

void say_reading(struct phrase *phrase, const struct summary_source *source)
{
	bool has_base = source->floor->policy->settings.has_base;

	if (!say_where(phrase, source, FILE_READ, FILE_READ,
	               has_base ? "the program and the library directories" : "the program and its loader") &&
	    is_unrestricted(source, FILE_LIST))
		phrase_say(phrase, "the names in any directory");
}

/* The rights to make names that a permitted call can use. The runtime's gate passes an open that creates. */
static unsigned usable_to_make(const struct floor *floor)
{
	bool moves = gate_passes(floor, OP_rename) || gate_passes(floor, OP_link);

	return FILE_MAKE_REGULAR | (moves || gate_passes(floor, OP_mkdir) ? FILE_MAKE_DIRECTORY : 0) |
	       (moves || gate_passes(floor, OP_symlink) ? FILE_MAKE_LINK : 0);
}

void say_writing(struct phrase *phrase, const struct summary_source *source)
{
	unsigned making = usable_to_make(source->floor);

	if (say_where(phrase, source, FILE_WRITE, FILE_WRITE | FILE_TRUNCATE | making, NULL))
		return;
	if (is_unrestricted(source, making))
		phrase_say(phrase, "it could make new names anywhere");
	if (is_unrestricted(source, FILE_TRUNCATE))
		phrase_say(phrase, "it could empty " ANY_FILE " write");
}

void say_removing(struct phrase *phrase, const struct summary_source *source)
{
	const struct floor *floor = source->floor;
	bool renames = gate_passes(floor, OP_rename);

	if (!renames && !gate_passes(floor, OP_unlink) && !gate_passes(floor, OP_rmdir)) {
		phrase_say(phrase, "nothing");
		return;
	}
	if (say_where(phrase, source, FILE_REMOVE, FILE_REMOVE, NULL))
		return;
	if (is_unrestricted(source, FILE_REMOVE_DIRECTORY)) {
		phrase_say(phrase, "any empty directory");
		return;
	}
	for (uint32_t index = 1; index < floor->policy->sections[SECTION_CLAUSES].count; index++) {
		const struct clause_grant *grant = &source->landlock->clauses[index];
		const struct clause *clause = image_clause(floor->policy, index);

		if (clause_permits(floor->policy, clause) &&
		    ((grant->grants_removal_above && floor->mode != FLOOR_FULL) ||
		     (grant->rights & (FILE_REMOVE | FILE_REMOVE_DIRECTORY)) == FILE_REMOVE_DIRECTORY))
			phrase_rule(phrase, "", floor->policy, clause->rule, "");
	}
	if (phrase->count) {
		phrase_say(phrase, "empty directories %s the paths of ",
		           floor->mode == FLOOR_FULL ? "at" : "at or beside");
		phrase_list(phrase);
	}
}

enum confinement {
	REFUSED,
	BY_POLICY,
	UNCONFINED,
};

static enum confinement confinement_of(const struct floor *floor, const uint16_t *operations)
{
	enum confinement widest = floor->mode == FLOOR_OFF ? UNCONFINED : REFUSED;

	for (; *operations; operations++)
		for (unsigned call = 1; call < CALL_COUNT; call++)
			if (call_spelling(call)->operation == *operations && floor->calls[call].policy != END_KILL)
				widest = larger(widest, floor_delegation(floor, call) ? BY_POLICY : UNCONFINED);
	return widest;
}

void say_changing(struct phrase *phrase, const struct summary_source *source)
{
	static const struct {
		const char *name;
		uint16_t operations[6];
	} kinds[] = {
	        {"modes", {OP_chmod, OP_fchmod}},
	        {"owners", {OP_chown, OP_fchown}},
	        {"times", {OP_utime}},
	        {"attributes", {OP_setxattr, OP_fsetxattr, OP_removexattr, OP_fremovexattr, OP_file_setattr}},
	};

	for (enum confinement confinement = UNCONFINED; confinement != REFUSED; confinement--) {
		for (size_t i = 0; i < COUNT(kinds); i++)
			if (confinement_of(source->floor, kinds[i].operations) == confinement)
				phrase_item(phrase, "%s", kinds[i].name);
		if (!phrase->count)
			continue;
		phrase_say(phrase, "the ");
		phrase_list(phrase);
		phrase_add(phrase,
		           confinement == UNCONFINED ? " of " ANY_FILE : " of files where the policy permits that");
	}
	if (!phrase->has_begun)
		phrase_say(phrase, "no file's mode, owner, times or extended attributes");
}

void say_running(struct phrase *phrase, const struct summary_source *source)
{
	const struct floor *floor = source->floor;
	bool is_bounded = floor->mode == FLOOR_FULL ? floor_landlock_abi(floor) > 0
	                                            : (held_by_landlock(source).files & FILE_READ) != 0;

	if (!gate_passes(floor, OP_execve))
		phrase_say(phrase, "any code in its own process, but no other program");
	else
		phrase_say(phrase, "any program%s, under the same floor", is_bounded ? " that it can read" : "");
}
