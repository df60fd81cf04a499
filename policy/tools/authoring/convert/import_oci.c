/* Writes a seccomp profile as a policy that gives each call the verdict that it would get under runc. */
#include "policy/describe/families.h"
#include "policy/tools/authoring/convert/convert.h"
#include "policy/tools/authoring/convert/profile.h"
#include "policy/tools/tables/names.h"

#include <errno.h>

#define LINE_WIDTH 100

struct import {
	struct workspace *workspace;
	const struct source *source;
	const struct profile *profile;
	FILE *out;
	size_t column;               /* in the rule that is being written; 0 between rules */
	bool is_decided[CALL_COUNT]; /* by a rule without comparisons */
	struct trie written;         /* calls with their comparisons */
	uint32_t written_count;
};

#define FORMAT(...) workspace_format(self->workspace, __VA_ARGS__)

static const char *action_text(struct import *self, struct profile_action action)
{
	static const char *const texts[] = {
	        [PROFILE_KILL_PROCESS] = "deny",
	        [PROFILE_KILL] = "deny    # It ended one thread; deny ends the process.",
	        [PROFILE_TRAP] = "deny    # The program cannot catch the signal of a deny.",
	        [PROFILE_ERRNO] = "return(0)",
	        [PROFILE_TRACE] = "errno(ENOSYS)    # No tracer is asked.",
	        [PROFILE_NOTIFY] = "errno(ENOSYS)    # No supervisor is asked.",
	        [PROFILE_LOG] = "log",
	        [PROFILE_ALLOW] = "allow",
	};

	if (!action.error)
		return texts[action.kind];
	return FORMAT("errno(%s)", family_name(FAMILY_ERRNO, action.error) ?: FORMAT("%u", action.error));
}

/*
 * Whether the argument's register can hold the value. A narrow argument is extended with zeros or with its sign, so its
 * upper bits can be nothing else.
 */
static bool can_hold(const struct parameter *parameter, uint64_t mask, uint64_t value)
{
	uint64_t upper = ~(UINT64_MAX >> (64 - parameter->bits)), sign = 1UL << (parameter->bits - 1);

	return !(value & upper) || ((value & upper) == (mask & upper) && (value & sign || !(mask & sign)));
}

/*
 * In a policy, exact flags ignore the bits that grant nothing, such as O_CLOEXEC. seccomp compares every bit, and so
 * does a range of one value.
 */
static const char *exactly(struct import *self, const struct parameter *parameter, uint64_t value)
{
	char buffer[1024];
	struct text text = TEXT_OVER(buffer);

	if (!can_hold(parameter, UINT64_MAX, value))
		return "not(*)";
	value = parameter_value(parameter, value);
	if (family_table[parameter->family].style == STYLE_FLAGS)
		return parameter->is_signed ? FORMAT("%ld..%ld", (int64_t)value, (int64_t)value)
		                            : FORMAT("0x%lx..0x%lx", value, value);
	family_print(&text, parameter->family, (int64_t)value);
	return FORMAT("%s", buffer);
}

/*
 * has() and lacks() treat the low bits of some flags as one value, such as an open's access mode, so each matching
 * value is listed. A policy has no "and", so "A and B" is written not(not(A), not(B)).
 */
static const char *masked(struct import *self, const struct parameter *parameter, uint64_t mask, uint64_t value)
{
	uint64_t field = parameter->family == FAMILY_MAP ? 0 : family_table[parameter->family].field;
	const char *opposites = "", *modes = "", *only = "*";
	const char *parts[3];
	unsigned count = 0;

	for (uint64_t mode = 0; mask & field && mode <= field; mode++)
		if ((mode & mask) == (value & field))
			modes = FORMAT("%s%s%lu", modes, *modes ? ", " : "", mode);
	if (*modes)
		parts[count++] = FORMAT("has(%s)", modes);
	if (value & ~field)
		parts[count++] = FORMAT("has(0x%lx)", value & ~field);
	if (mask & ~value & ~field)
		parts[count++] = FORMAT("lacks(0x%lx)", mask & ~value & ~field);
	for (unsigned i = 0; i < count; i++) {
		only = parts[i];
		opposites = FORMAT("%s%snot(%s)", opposites, i ? ", " : "", only);
	}
	return count > 1 ? FORMAT("not(%s)", opposites) : only;
}

/* seccomp compares without a sign. */
static const char *up_to(struct import *self, const struct parameter *parameter, uint64_t last)
{
	uint64_t all = UINT64_MAX >> (64 - parameter->bits);

	if (last >= all)
		return "*";
	if (!parameter->is_signed || last <= all / 2)
		return FORMAT("0..%lu", last);
	return FORMAT("not(%ld..-1)", (int64_t)parameter_value(parameter, last + 1));
}

static const char *comparison_text(struct import *self, const struct comparison *comparison,
                                   const struct parameter *parameter)
{
	uint64_t value = comparison->value, all = UINT64_MAX >> (64 - parameter->bits);
	enum comparison_kind kind = comparison->kind;
	const char *text;

	if (kind == COMPARE_MASKED_EQ)
		return can_hold(parameter, comparison->mask, value)
		               ? masked(self, parameter, comparison->mask & all, value & all)
		               : "not(*)";
	if (kind == COMPARE_EQ || kind == COMPARE_NE)
		text = exactly(self, parameter, value);
	else if (kind == COMPARE_LE || kind == COMPARE_GT)
		text = up_to(self, parameter, value);
	else
		text = value ? up_to(self, parameter, value - 1) : "not(*)";
	return kind == COMPARE_NE || kind == COMPARE_GT || kind == COMPARE_GE ? FORMAT("not(%s)", text) : text;
}

/*
 * In a profile, a name is one system call. In a policy it is a whole operation, so it needs "raw." unless no other call
 * has that operation.
 */
static const char *subject_for(struct import *self, enum call_id call)
{
	const struct call_name *name = call_name_find(call_spelling(call)->name);
	bool is_alone = !name_covers(name)[1];

	for (unsigned other = 1; other < CALL_COUNT; other++)
		for (const uint16_t *operation = call_operations(other); other != call && *operation; operation++)
			is_alone &= *operation != name_covers(name)[0] ||
			            call_spelling(other)->operation == OP_sendto ||
			            call_spelling(other)->operation == OP_sendmsg || other == CALL_listen;
	is_alone &= call_spelling(call)->operation != OP_sendmsg;
	return FORMAT("%s%s", is_alone ? "" : "raw.", name->spelling.name);
}

static const char *call_text(struct import *self, enum call_id call, const struct profile_rule *rule)
{
	const struct spelling *spelling = call_spelling(call), *written = &call_name_find(spelling->name)->spelling;
	const char *texts[CALL_ARGUMENTS] = {NULL}, *list = "";
	unsigned count = 0;

	for (const struct comparison *one = rule->comparisons; one < rule->comparisons + rule->comparison_count;
	     one++) {
		unsigned position = one->argument;
		const struct parameter *parameter =
		        position < spelling->count ? &spelling_arguments(spelling)[position] : NULL;

		if (!parameter || parameter->kind > VALUE_POINTER) {
			error_at(self->workspace, (struct location){.source = self->source},
			         "syscalls[%u]: argument %u of %s is not an integer", rule->entry, position,
			         spelling->name);
			continue;
		}
		/* A rule may take the arguments in another order than this CPU. */
		for (unsigned i = 0; i < written->count; i++)
			position = strcmp(spelling_arguments(written)[i].name, parameter->name) == 0 ? i : position;
		texts[position] = comparison_text(self, one, parameter);
		count = larger(count, position + 1);
	}
	for (unsigned i = 0; i < count; i++)
		list = FORMAT("%s%s%s", list, i ? ", " : "", texts[i] ?: "*");
	return count ? FORMAT("%s(%s)", subject_for(self, call), list) : subject_for(self, call);
}

/* Adds the call to the rule that is being written, unless an earlier rule has the same. */
static void write_call(struct import *self, enum call_id call, const struct profile_rule *rule)
{
	if (self->is_decided[call])
		return;

	const char *item = call_text(self, call, rule);
	bool wraps = self->column && self->column + strlen(item) > LINE_WIDTH;

	if ((*trie_value(self->workspace, &self->written, item, strlen(item)))++)
		return;
	if (++self->written_count > RULE_LIMIT)
		limit_at(self->workspace, (struct location){.source = self->source}, "this comes to more than %d rules",
		         RULE_LIMIT);
	fprintf(self->out, "%s%s", wraps ? ",\n    " : self->column ? ", " : "", item);
	self->column = (wraps ? 2 : self->column) + 2 + strlen(item);
	self->is_decided[call] = !rule->comparison_count;
}

static void end_rule(struct import *self, struct profile_action action)
{
	if (self->column)
		fprintf(self->out, ":%s\n", action_text(self, action));
	self->column = 0;
}

/* Gives the action to each chosen call that no rule so far decides unconditionally. */
static void write_rest(struct import *self, bool (*is_chosen)(const struct profile *, enum call_id),
                       struct profile_action action, const char *comment)
{
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		if (self->is_decided[call] || call_number(call) < 0 || !is_chosen(self->profile, call))
			continue;
		if (!self->column)
			fprintf(self->out, "\n# %s\n", comment);
		write_call(self, call, &(struct profile_rule){0});
	}
	end_rule(self, action);
}

static bool is_newer(const struct profile *profile, enum call_id call)
{
	return profile->last_number && call_number(call) > profile->last_number;
}

/*
 * The calls to which a whitelist does not always give its default action: io_uring gets ENOSYS, and a harmless probe of
 * a path gets a plain error.
 */
static bool escapes_default(const struct profile *profile, enum call_id call)
{
	(void)profile;
	return call == CALL_io_uring_setup || call == CALL_io_uring_enter || call == CALL_io_uring_register ||
	       call_spelling(call)->operation == OP_mkdir ||
	       operation_access(call_spelling(call)->operation) & (ACCESS_READ | ACCESS_LOOKUP | ACCESS_EXEC);
}

static void write_settings(struct import *self)
{
	const struct profile *profile = self->profile;

	if (profile->otherwise.kind == PROFILE_ALLOW)
		fputs("mode:blacklist\n", self->out);
	else
		fprintf(self->out,
		        "mode:whitelist\ndefault:%s\nbase:none\nguard exec:off\n"
		        "# A whitelist keeps no capability; name those that the program needs.\ncapabilities:none\n",
		        action_text(self, profile->otherwise));
	fputs("# Stricter than seccomp: a send to an address also needs connect, and a listen on an unbound socket "
	      "bind.\n",
	      self->out);
	if (profile->otherwise.kind >= PROFILE_LOG)
		fputs("# io_uring gets ENOSYS unless a rule names it.\n", self->out);
	for (uint32_t i = 0; i < profile->omissions.count; i++)
		fprintf(self->out, "# Left out of %s.\n", ((const char **)profile->omissions.items)[i]);
	fputc('\n', self->out);
}

bool import_oci(struct workspace *workspace, const struct source *source, FILE *out)
{
	const struct profile *profile = profile_read(workspace, source);

	if (!profile)
		return false;

	struct import *self = NEW(workspace, struct import);
	const struct profile_rule *rules = profile->rules.items;

	*self = (struct import){.workspace = workspace, .source = source, .profile = profile, .out = out};
	write_settings(self);
	for (uint32_t i = 0; i < profile->rules.count && !workspace->halted; i++) {
		for (const uint16_t *call = rules[i].calls; *call; call++)
			write_call(self, *call, &rules[i]);
		end_rule(self, rules[i].action);
	}
	if (profile->otherwise.kind < PROFILE_TRACE && profile->otherwise.error != ENOSYS)
		write_rest(self, is_newer, (struct profile_action){PROFILE_ERRNO, ENOSYS},
		           "As under runc, calls newer than any in the profile seem not to exist, so that libraries "
		           "fall back.");
	if (profile->otherwise.kind < PROFILE_LOG)
		write_rest(self, escapes_default, profile->otherwise,
		           "The default, for calls that a whitelist might answer otherwise.");
	return !workspace->error_count;
}
