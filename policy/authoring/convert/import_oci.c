#include "policy/authoring/convert/convert.h"
#include "policy/authoring/json.h"
#include "policy/tables/families.h"
#include "policy/tables/names.h"

#include <errno.h>
#include <stdlib.h>

#define LINE_WIDTH 100
#define ERRNO_LIMIT 4095

struct import {
	struct workspace *workspace;
	FILE *out;
};

/* Strictest first, which is how they are written where two entries name one call. */
static const struct {
	const char *name, *action; /* NULL stands for the entry's errno */
	const char *remark;
} actions[] = {
        {"SCMP_ACT_KILL_PROCESS", "deny", NULL},
        {"SCMP_ACT_KILL", "deny", "It ended one thread; deny ends the process."},
        {"SCMP_ACT_KILL_THREAD", "deny", "It ended one thread; deny ends the process."},
        {"SCMP_ACT_TRAP", "deny", "The program cannot catch the signal of a deny."},
        {"SCMP_ACT_ERRNO", NULL, NULL},
        {"SCMP_ACT_TRACE", "errno(ENOSYS)", "No tracer is asked."},
        {"SCMP_ACT_NOTIFY", "errno(ENOSYS)", "No supervisor is asked."},
        {"SCMP_ACT_LOG", "log", NULL},
        {"SCMP_ACT_ALLOW", "allow", NULL},
};

#define FORMAT(...) workspace_format(self->workspace, __VA_ARGS__)

bool is_oci_profile(const struct source *source)
{
	return source->text[strspn(source->text, " \t\n")] == '{' &&
	       (strstr(source->text, "\"defaultAction\"") || strstr(source->text, "\"SCMP_ACT_"));
}

/* A missing key has no place, so its owner's stands in. */
static int choose(struct import *self, const struct node *owner, const char *key, const char *const *names)
{
	const struct node *node = json_member(owner, key);

	if (json_string(node))
		return choose_name(self->workspace, node->location, key, node->text, names);
	error_at(self->workspace, (node ?: owner)->location, "expected \"%s\", with a string", key);
	return -1;
}

static int choose_action(struct import *self, const struct node *owner, const char *key)
{
	const char *names[COUNT(actions) + 1] = {NULL};

	for (size_t i = 0; i < COUNT(actions); i++)
		names[i] = actions[i].name;
	return choose(self, owner, key, names);
}

static uint64_t number_at(struct import *self, const struct node *owner, const char *key, uint64_t absent,
                          uint64_t limit)
{
	const struct node *node = json_member(owner, key);
	char *end;

	if (!node || json_is(node, "null"))
		return absent;
	errno = 0;
	uint64_t value = strtoull(node->text, &end, 10);
	if (*node->text >= '0' && *node->text <= '9' && !*end && !errno && value <= limit)
		return value;
	error_at(self->workspace, node->location, "\"%s\" takes a whole number from 0 to %lu", key, limit);
	return absent;
}

static const struct node *list_at(struct import *self, const struct node *owner, const char *key)
{
	const struct node *node = json_member(owner, key);

	if (node && node->kind != NODE_LIST && !json_is(node, "null"))
		error_at(self->workspace, node->location, "\"%s\" takes a list", key);
	return json_items(node);
}

static const char *action_text(struct import *self, int action, const struct node *owner, const char *errno_key)
{
	uint64_t error = number_at(self, owner, errno_key, EPERM, ERRNO_LIMIT);
	/* Podman also takes the errno by its name, under the key without "Ret". */
	const struct node *word =
	        json_member(owner, FORMAT("%.*s", (int)(strlen(errno_key) - strlen("Ret")), errno_key));
	const struct constant *constant = json_string(word) && *word->text ? constant_find(word->text) : NULL;

	if (constant && !json_member(owner, errno_key))
		error = constant->value;

	const char *name = family_name(FAMILY_ERRNO, (int64_t)error);

	if (actions[action].action)
		return actions[action].action;
	return !error ? "return(0)" : name ? FORMAT("errno(%s)", name) : FORMAT("errno(%lu)", error);
}

static const char *named(struct import *self, const struct parameter *parameter, uint64_t value)
{
	char buffer[1024];
	struct text text = TEXT_OVER(buffer);

	family_print(&text, parameter->family, (int64_t)parameter_value(parameter, value));
	return FORMAT("%s", buffer);
}

/* has() and lacks() take the low bits of some flags as one value, so those are spelled out. Both of two is none of
 * their opposites. */
static const char *masked(struct import *self, const struct parameter *parameter, uint64_t mask, uint64_t value)
{
	uint64_t field = parameter->family == FAMILY_MAP ? 0 : family_table[parameter->family].field;
	const char *opposites = "", *modes = "", *only = "*";
	const char *parts[3];
	unsigned count = 0;

	value &= mask;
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

static const char *condition_text(struct import *self, const struct node *condition, const struct parameter *parameter)
{
	enum {
		EQ,
		NE,
		LE,
		GT,
		LT,
		GE,
		MASKED_EQ
	};
	static const char *const comparisons[] = {"SCMP_CMP_EQ", "SCMP_CMP_NE", "SCMP_CMP_LE",        "SCMP_CMP_GT",
	                                          "SCMP_CMP_LT", "SCMP_CMP_GE", "SCMP_CMP_MASKED_EQ", NULL};
	int comparison = choose(self, condition, "op", comparisons);
	uint64_t value = number_at(self, condition, "value", 0, UINT64_MAX), all = UINT64_MAX >> (64 - parameter->bits);
	const char *text;

	if (comparison == MASKED_EQ)
		return masked(self, parameter, value & all, number_at(self, condition, "valueTwo", 0, UINT64_MAX));
	if (comparison == EQ || comparison == NE)
		text = named(self, parameter, value);
	else if (comparison == LE || comparison == GT)
		text = up_to(self, parameter, value);
	else
		text = value ? up_to(self, parameter, value - 1) : "not(*)";
	return comparison == NE || comparison == GT || comparison == GE ? FORMAT("not(%s)", text) : text;
}

/* A profile's name is one number. The plain name means the same only if its operation has no other. */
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

/* The conditions from `first` up to `end`, which are on different arguments. */
static const char *call_text(struct import *self, enum call_id call, const struct node *first, const struct node *end)
{
	const struct spelling *spelling = call_spelling(call), *written = &call_name_find(spelling->name)->spelling;
	const char *texts[CALL_ARGUMENTS] = {NULL}, *list = "";
	unsigned count = 0;

	for (const struct node *condition = first; condition != end; condition = condition->next) {
		unsigned index = number_at(self, condition, "index", 0, CALL_ARGUMENTS - 1), position = index;
		const struct parameter *parameter =
		        index < spelling->count ? &spelling_arguments(spelling)[index] : NULL;

		if (!parameter || parameter->kind > VALUE_POINTER) {
			error_at(self->workspace, condition->location, "argument %u of %s is no integer", index,
			         spelling->name);
			continue;
		}
		/* A rule may take the arguments in another order than this CPU. */
		for (unsigned i = 0; i < written->count; i++)
			position = strcmp(spelling_arguments(written)[i].name, parameter->name) == 0 ? i : position;
		texts[position] = condition_text(self, condition, parameter);
		count = larger(count, position + 1);
	}
	for (unsigned i = 0; i < count; i++)
		list = FORMAT("%s%s%s", list, i ? ", " : "", texts[i] ?: "*");
	return count ? FORMAT("%s(%s)", subject_for(self, call), list) : subject_for(self, call);
}

static bool repeats_argument(struct import *self, const struct node *conditions)
{
	unsigned seen = 0, count = 0;

	for (; conditions; conditions = conditions->next, count++)
		seen |= 1U << number_at(self, conditions, "index", 0, CALL_ARGUMENTS - 1);
	return (unsigned)__builtin_popcount(seen) < count;
}

static bool names_this_cpu(const struct node *cpus)
{
	for (; cpus; cpus = cpus->next)
		if (strcmp(cpus->text, cpu_docker_name) == 0)
			return true;
	return false;
}

static const char *escaped(struct import *self, const char *string)
{
	char buffer[80];
	struct text text = TEXT_OVER(buffer);

	text_escaped(&text, string, strlen(string));
	return FORMAT("%s", buffer);
}

/* Docker's own keys choose entries by the CPU and by the container's capabilities, of which we assume none. */
static bool applies(struct import *self, const struct node *entry)
{
	const struct node *includes = json_member(entry, "includes"), *excludes = json_member(entry, "excludes");
	const struct node *cpus = list_at(self, includes, "arches"), *capabilities = list_at(self, includes, "caps");

	if ((cpus && !names_this_cpu(cpus)) || names_this_cpu(list_at(self, excludes, "arches")) ||
	    json_member(excludes, "minKernel"))
		return false;
	if (capabilities)
		fprintf(self->out, "# Left out: the entry on line %u, for containers with %s.\n", entry->location.line,
		        escaped(self, capabilities->text));
	return !capabilities;
}

static void write_item(struct import *self, const char *item, size_t *column)
{
	bool wraps = *column && *column + strlen(item) > LINE_WIDTH;

	fprintf(self->out, "%s%s", wraps ? ",\n    " : *column ? ", " : "", item);
	*column = (wraps ? 2 : *column) + 2 + strlen(item);
}

static void write_entry(struct import *self, const struct node *entry, int action)
{
	const struct node *single = json_member(entry, "name"), *conditions = list_at(self, entry, "args");
	const struct node *names = single ?: list_at(self, entry, "names");
	/* As runc has it, two conditions on one argument make each condition a rule of its own. */
	bool is_split = repeats_argument(self, conditions);
	const char *absent = "";
	size_t column = 0;

	if (!names)
		error_at(self->workspace, entry->location, "this entry has no \"names\"");
	for (const struct node *name = names; name; name = single ? NULL : name->next) {
		const struct call_name *known = call_name_find(name->text);

		if (!known || !known->call || call_number(known->call) < 0)
			absent = strlen(absent) < 4096 ? FORMAT("%s %s", absent, escaped(self, name->text)) : absent;
		else if (!is_split)
			write_item(self, call_text(self, known->call, conditions, NULL), &column);
		else
			for (const struct node *one = conditions; one; one = one->next)
				write_item(self, call_text(self, known->call, one, one->next), &column);
	}
	if (column)
		fprintf(self->out, ":%s%s%s\n", action_text(self, action, entry, "errnoRet"),
		        actions[action].remark ? "    # " : "", actions[action].remark ?: "");
	if (*absent)
		fprintf(self->out, "# Left out, as no calls of this CPU:%s.\n", absent);
}

/* Docker reads keys in any letter case. To pass over "Args" would turn a narrow entry into a wide one. */
static void check_keys(struct import *self, const struct node *node)
{
	static const char *const keys[] = {
	        "syscalls", "names",           "name",     "args",     "index",  "value", "valueTwo",
	        "errnoRet", "defaultErrnoRet", "includes", "excludes", "arches", "caps",  "minKernel"};
	bool is_key = node->kind == NODE_MAPPING;

	for (const struct node *child = node->children; child; child = child->next) {
		for (size_t i = 0; is_key && i < COUNT(keys); i++)
			if (strcasecmp(child->text, keys[i]) == 0 && strcmp(child->text, keys[i]) != 0)
				error_at(self->workspace, child->location, "write this key as \"%s\"", keys[i]);
		check_keys(self, child);
		is_key = node->kind == NODE_MAPPING && !is_key;
	}
}

static void write_departures(struct import *self)
{
	fputs("# Stricter than seccomp: a send to an address also needs connect, and a listen on an unbound socket "
	      "bind.\n"
	      "# io_uring gets ENOSYS unless it is named.\n\n",
	      self->out);
}

bool import_oci(struct workspace *workspace, const struct source *source, FILE *out)
{
	struct import *self = &(struct import){workspace, out};
	const struct node *root = yaml_nodes(workspace, source);
	/* A container's whole configuration holds its profile here. */
	const struct node *profile = json_member(json_member(root, "linux"), "seccomp") ?: root;
	int otherwise = root ? choose_action(self, profile, "defaultAction") : -1;

	if (otherwise < 0)
		return false;

	const char *action = action_text(self, otherwise, profile, "defaultErrnoRet");
	const struct node *entries = list_at(self, profile, "syscalls");
	if (strcmp(action, "allow") == 0)
		fputs("mode:blacklist\n", out);
	else
		fprintf(out,
		        "mode:whitelist\ndefault:%s\nbase:none\nguard exec:off\n"
		        "# A whitelist keeps no capability; name those that the program needs.\ncapabilities:none\n",
		        action);
	write_departures(self);
	check_keys(self, profile);
	for (const struct node *entry = entries; entry; entry = entry->next)
		choose_action(self, entry, "action");
	for (size_t rank = 0; rank < COUNT(actions) && !workspace->error_count; rank++)
		for (const struct node *entry = entries; entry; entry = entry->next)
			if (choose_action(self, entry, "action") == (int)rank && applies(self, entry))
				write_entry(self, entry, (int)rank);
	return !workspace->error_count;
}
