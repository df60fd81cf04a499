/* Parses an OCI seccomp profile, and orders its rules as runc and libseccomp would. */
#include "policy/tools/authoring/convert/profile.h"

#include "policy/tools/authoring/convert/convert.h"
#include "policy/tools/authoring/json.h"
#include "policy/tools/tables/names.h"

#include <ctype.h>
#include <errno.h>
#include <json-c/json_object_iterator.h>
#include <stdlib.h>
#include <sys/utsname.h>

#define ERRNO_LIMIT 4095
/* json-c's memory is outside the workspace's budget, and can be 300 times the text. Real profiles have 20 KiB. */
#define PROFILE_SIZE_LIMIT (2 << 20)

struct reader {
	struct workspace *workspace;
	const struct source *source;
	struct profile *profile;
	const char *place; /* for messages: "syscalls[3]: ", or nothing at the top */
};

#define FORMAT(...) workspace_format(self->workspace, __VA_ARGS__)
#define COMPLAIN(...)                                                                                                  \
	error_at(self->workspace, (struct location){.source = self->source}, "%s%s", self->place, FORMAT(__VA_ARGS__))

bool is_oci_profile(const struct source *source)
{
	return source->text[strspn(source->text, " \t\n")] == '{' &&
	       (strcasestr(source->text, "\"defaultAction\"") || strstr(source->text, "\"SCMP_ACT_") ||
	        strstr(source->text, "\"ociVersion\""));
}

/* Compares keys as Go's JSON parser, and so runc, does: in any letter case, with U+017F for s and U+212A for k. */
static bool is_key(const char *written, const char *key)
{
	for (; *key; key++)
		if (tolower((uint8_t)*written) == tolower(*key))
			written++;
		else if (tolower(*key) == 's' && strncmp(written, "\u017f", 2) == 0)
			written += 2;
		else if (tolower(*key) == 'k' && strncmp(written, "\u212a", 3) == 0)
			written += 3;
		else
			return false;
	return !*written;
}

/* The last value under the key. NULL if it is absent or null, or after an error if it has another type. */
static json_object *member(struct reader *self, json_object *object, const char *key, json_type type)
{
	static const char *const types[] = {[json_type_int] = "a whole number",
	                                    [json_type_object] = "an object",
	                                    [json_type_array] = "a list",
	                                    [json_type_string] = "a string"};
	json_object *found = NULL;

	if (!json_object_is_type(object, json_type_object))
		return NULL;
	for (struct json_object_iterator at = json_object_iter_begin(object), end = json_object_iter_end(object);
	     !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
		if (is_key(json_object_iter_peek_name(&at), key))
			found = json_object_iter_peek_value(&at);
	if (!found || json_object_is_type(found, type))
		return found;
	COMPLAIN("\"%s\" takes %s", key, types[type]);
	return NULL;
}

static const char *string_at(struct reader *self, json_object *object, const char *key)
{
	return json_text(member(self, object, key, json_type_string)) ?: "";
}

static const char *string_in(struct reader *self, json_object *list, size_t index)
{
	const char *string = json_text(json_object_array_get_idx(list, index));

	if (!string || !*string)
		COMPLAIN("expected a name as item %zu of a list", index + 1);
	return string ?: "";
}

static uint64_t number_at(struct reader *self, json_object *object, const char *key, uint64_t absent, uint64_t limit)
{
	json_object *number = member(self, object, key, json_type_int);

	if (number && json_object_get_int64(number) >= 0 && json_object_get_uint64(number) <= limit)
		return json_object_get_uint64(number);
	if (number)
		COMPLAIN("\"%s\" takes a whole number from 0 to %lu", key, limit);
	return absent;
}

/* The index of the key's string among the names; 0 after an error. */
static int choose(struct reader *self, json_object *object, const char *key, const char *const *names)
{
	const char *word = string_at(self, object, key);
	struct nearest nearest = {.word = word};

	for (int i = 0; names[i]; i++) {
		if (strcasecmp(word, names[i]) == 0)
			return i;
		nearest_offer(&nearest, names[i]);
	}
	if (*word)
		COMPLAIN("unknown %s '%.80s'%s", key, word,
		         nearest.best ? FORMAT("; did you mean '%s'?", nearest.best) : "");
	else
		COMPLAIN("expected \"%s\", with a string such as \"%s\"", key, names[0]);
	return 0;
}

/* Podman takes the errno by name, under `errno_key`. runc takes it by number, under that key with "Ret" appended. */
static struct profile_action read_action(struct reader *self, json_object *owner, const char *key,
                                         const char *errno_key)
{
	static const char *const names[] = {[PROFILE_KILL_PROCESS] = "SCMP_ACT_KILL_PROCESS",
	                                    [PROFILE_KILL] = "SCMP_ACT_KILL",
	                                    [PROFILE_KILL_THREAD] = "SCMP_ACT_KILL_THREAD",
	                                    [PROFILE_TRAP] = "SCMP_ACT_TRAP",
	                                    [PROFILE_ERRNO] = "SCMP_ACT_ERRNO",
	                                    [PROFILE_TRACE] = "SCMP_ACT_TRACE",
	                                    [PROFILE_NOTIFY] = "SCMP_ACT_NOTIFY",
	                                    [PROFILE_LOG] = "SCMP_ACT_LOG",
	                                    [PROFILE_ALLOW] = "SCMP_ACT_ALLOW",
	                                    NULL};
	struct profile_action action = {.kind = choose(self, owner, key, names)};

	if (action.kind == PROFILE_KILL_THREAD)
		action.kind = PROFILE_KILL;
	if (action.kind != PROFILE_ERRNO)
		return action;

	const struct constant *named = constant_find(string_at(self, owner, errno_key));
	action.error = number_at(self, owner, FORMAT("%sRet", errno_key),
	                         named && named->family == FAMILY_ERRNO ? named->value : EPERM, ERRNO_LIMIT);
	return action;
}

static struct comparison read_comparison(struct reader *self, json_object *object)
{
	static const char *const names[] = {[COMPARE_EQ] = "SCMP_CMP_EQ",
	                                    [COMPARE_NE] = "SCMP_CMP_NE",
	                                    [COMPARE_MASKED_EQ] = "SCMP_CMP_MASKED_EQ",
	                                    [COMPARE_LE] = "SCMP_CMP_LE",
	                                    [COMPARE_LT] = "SCMP_CMP_LT",
	                                    [COMPARE_GT] = "SCMP_CMP_GT",
	                                    [COMPARE_GE] = "SCMP_CMP_GE",
	                                    NULL};
	struct comparison comparison = {.kind = choose(self, object, "op", names)};

	comparison.argument = number_at(self, object, "index", 0, CALL_ARGUMENTS - 1);
	comparison.value = number_at(self, object, "value", 0, UINT64_MAX);
	if (comparison.kind == COMPARE_MASKED_EQ) {
		comparison.mask = comparison.value;
		comparison.value = number_at(self, object, "valueTwo", 0, UINT64_MAX) & comparison.mask;
	}
	return comparison;
}

static const char *escaped(struct reader *self, const char *string)
{
	char buffer[80];
	struct text text = TEXT_OVER(buffer);

	text_escaped(&text, string, strlen(string));
	return FORMAT("%s", buffer);
}

static void omit(struct reader *self, const char *omission)
{
	*VECTOR_ADD(self->workspace, &self->profile->omissions, const char *) = omission;
}

static bool names_this_cpu(struct reader *self, json_object *cpus)
{
	for (size_t i = 0; i < json_count(cpus); i++)
		if (strcmp(string_in(self, cpus, i), cpu_docker_name) == 0)
			return true;
	return false;
}

static bool kernel_is_at_least(struct reader *self, const char *version)
{
	struct utsname host;
	int end = 0;

	sscanf(version, "%*[0-9].%*[0-9]%n", &end);
	if (!end || version[end])
		COMPLAIN("\"minKernel\" takes a version such as \"4.8\"");
	return uname(&host) == 0 && strverscmp(host.release, version) >= 0;
}

/* Docker's own keys choose entries by the CPU, the kernel and the container's capabilities. */
static bool applies(struct reader *self, json_object *entry)
{
	json_object *includes = member(self, entry, "includes", json_type_object);
	json_object *excludes = member(self, entry, "excludes", json_type_object);
	json_object *cpus = member(self, includes, "arches", json_type_array);
	json_object *capabilities = member(self, includes, "caps", json_type_array);
	const char *from = string_at(self, includes, "minKernel"), *until = string_at(self, excludes, "minKernel");

	if ((json_count(cpus) && !names_this_cpu(self, cpus)) ||
	    names_this_cpu(self, member(self, excludes, "arches", json_type_array)))
		return false;
	if (json_count(capabilities))
		omit(self,
		     FORMAT("%sfor containers with %s", self->place, escaped(self, string_in(self, capabilities, 0))));
	else if (*from && !kernel_is_at_least(self, from))
		omit(self, FORMAT("%sfor Linux %s and later", self->place, escaped(self, from)));
	else if (*until && kernel_is_at_least(self, until))
		omit(self, FORMAT("%sfor Linux before %s", self->place, escaped(self, until)));
	else
		return true;
	return false;
}

/* libseccomp's names are case-sensitive, unlike a policy's. */
static enum call_id call_named(const char *name)
{
	const struct call_name *known = call_name_find(name);

	return known && known->call && call_number(known->call) >= 0 && strcmp(name, known->spelling.name) == 0
	               ? known->call
	               : CALL_UNKNOWN;
}

static const uint16_t *read_calls(struct reader *self, json_object *entry)
{
	json_object *names = member(self, entry, "names", json_type_array);
	const char *single = string_at(self, entry, "name");
	size_t total = *single ? 1 : json_count(names), count = 0;
	uint16_t *calls = workspace_take(self->workspace, (smaller(total, CALL_COUNT) + 1) * sizeof *calls);
	bool is_listed[CALL_COUNT] = {false};
	char buffer[4096];
	struct text absent = TEXT_OVER(buffer);

	if (*single && json_count(names))
		COMPLAIN("an entry has \"name\" or \"names\", not both");
	/* runc ignores an entry without names. Here it is an error, so that a misspelt key cannot lose a refusal. */
	if (!*single && !names && !json_object_object_get_ex(entry, "names", NULL))
		COMPLAIN("this entry has no \"names\"");
	for (size_t i = 0; i < total; i++) {
		const char *name = *single ? single : string_in(self, names, i);
		enum call_id call = call_named(name);

		if (!call)
			text_format(&absent, " %s", escaped(self, name));
		else if (!is_listed[call])
			calls[count++] = call;
		is_listed[call] = true;
	}
	for (size_t i = 0; i < count; i++)
		self->profile->last_number = larger(self->profile->last_number, call_number(calls[i]));
	if (absent.length)
		omit(self, FORMAT("%snot system calls of this CPU:%s", self->place, buffer));
	return calls;
}

/* runc drops a rule that has the default action, so such a rule makes no exception to another. */
static void add_rule(struct reader *self, const struct profile_rule *rule)
{
	if (rule->action.kind != self->profile->otherwise.kind || rule->action.error != self->profile->otherwise.error)
		*VECTOR_ADD(self->workspace, &self->profile->rules, struct profile_rule) = *rule;
}

static void read_entry(struct reader *self, json_object *entry, uint32_t index)
{
	struct profile_rule rule = {.entry = index, .action = read_action(self, entry, "action", "errno")};
	json_object *list = member(self, entry, "args", json_type_array);
	size_t count = json_count(list);
	struct comparison *comparisons = workspace_take(self->workspace, count * sizeof *comparisons);
	unsigned arguments = 0;

	for (size_t i = 0; i < count; i++) {
		comparisons[i] = read_comparison(self, json_object_array_get_idx(list, i));
		arguments |= 1U << comparisons[i].argument;
	}
	if (!applies(self, entry))
		return;
	rule.calls = read_calls(self, entry);

	/* In runc, two comparisons of one argument make each comparison a rule of its own. */
	bool is_split = (size_t)__builtin_popcount(arguments) < count;
	rule.comparison_count = is_split ? 1 : count;
	for (size_t i = 0; i < count; i++) {
		unsigned earlier_arguments = arguments & ((1U << comparisons[i].argument) - 1);

		rule.comparisons[is_split ? 0 : __builtin_popcount(earlier_arguments)] = comparisons[i];
		if (is_split)
			add_rule(self, &rule);
	}
	if (!is_split)
		add_rule(self, &rule);
}

#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))

/* libseccomp tries the later argument first; then equality, upper bounds and lower bounds; then the tighter bound. */
static int order_comparisons(const struct comparison *a, const struct comparison *b)
{
	static const uint8_t ranks[] = {[COMPARE_LE] = 1, [COMPARE_LT] = 1, [COMPARE_GT] = 2, [COMPARE_GE] = 2};
	int by_value =
	        ranks[a->kind] == ranks[COMPARE_LE] ? ASCENDING(a->value, b->value) : ASCENDING(b->value, a->value);

	return ASCENDING(b->argument, a->argument) ?: ASCENDING(ranks[a->kind], ranks[b->kind]) ?: by_value;
}

/* The first rule without comparisons beats all others. Where libseccomp would refuse a tie, the stricter rule wins. */
static int order_rules(const void *left, const void *right)
{
	const struct profile_rule *a = left, *b = right;
	int order = 0;

	for (unsigned i = 0; !order && i < smaller(a->comparison_count, b->comparison_count); i++)
		order = order_comparisons(&a->comparisons[i], &b->comparisons[i]);
	order = order ?: ASCENDING(a->comparison_count, b->comparison_count);
	if (!order && a->comparison_count)
		order = ASCENDING(a->action.kind, b->action.kind);
	return order ?: ASCENDING(a->entry, b->entry);
}

static void read_root(struct reader *self, json_object *root)
{
	/* A container's whole configuration holds its profile here. */
	json_object *object =
	        member(self, member(self, root, "linux", json_type_object), "seccomp", json_type_object) ?: root;
	json_object *entries = member(self, object, "syscalls", json_type_array);
	struct vector *rules = &self->profile->rules;

	if (object == root && json_member(root, "ociVersion")) {
		COMPLAIN("this container's configuration has no seccomp profile");
		return;
	}
	self->profile->otherwise = read_action(self, object, "defaultAction", "defaultErrno");
	for (uint32_t i = 0; i < json_count(entries) && !self->workspace->halted; i++) {
		self->place = FORMAT("syscalls[%u]: ", i);
		read_entry(self, json_object_array_get_idx(entries, i), i);
	}
	if (rules->count)
		qsort(rules->items, rules->count, sizeof(struct profile_rule), order_rules);
}

static struct location location_of(const struct source *source, size_t offset)
{
	struct location location = {source, 1, 1};

	for (size_t i = 0; i < offset; i++)
		if (source->text[i] == '\n')
			location = (struct location){source, location.line + 1, 1};
		else
			location.column += (source->text[i] & 0xc0) != 0x80;
	return location;
}

struct profile *profile_read(struct workspace *workspace, const struct source *source)
{
	struct reader *self = &(struct reader){workspace, source, NEW(workspace, struct profile), ""};
	struct json_failure failure;

	if (source->length > PROFILE_SIZE_LIMIT) {
		COMPLAIN("a seccomp profile may have at most %d MiB", PROFILE_SIZE_LIMIT >> 20);
		return NULL;
	}

	json_object *root = json_parse(source->text, source->length, 0, &failure);
	if (root)
		read_root(self, root);
	else
		error_at(workspace, location_of(source, failure.offset), "bad JSON: %s", failure.reason);
	json_object_put(root);
	return workspace->error_count ? NULL : self->profile;
}
