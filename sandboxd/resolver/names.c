#include "sandboxd/resolver/names.h"

#include "policy/core/eval/host_names.h"

#include <stdio.h>
#include <stdlib.h>

/* How the policy's tests fit a name. */
enum fit {
	FIT_PERMITS_NAME = 1,
	FIT_PERMITS_DOMAIN = 2,
	FIT_PERMITS = 3,
	FIT_REFUSES = 4,
};

bool names_start(struct resolver *resolver)
{
	uint32_t count = resolver->policy->sections[SECTION_TESTS].count;

	resolver->hosts = calloc(count, sizeof *resolver->hosts);
	FOR_EACH_LAYER (layer, resolver->policy)
		for (uint32_t i = 1; resolver->hosts && i < layer.policy->sections[SECTION_TESTS].count; i++) {
			const struct test *test = image_test(layer.policy, i);

			if (test->kind == TEST_HOST)
				resolver->hosts[resolver->host_count++] = (struct host_test){
				        image_string(layer.policy, test->operand), layer.index, test->bits};
		}
	return resolver->hosts;
}

static unsigned fit_of(const struct resolver *resolver, const char *name)
{
	unsigned fit = 0, refusing_layers = resolver->closed_layers;

	for (const struct host_test *test = resolver->hosts; test < resolver->hosts + resolver->host_count; test++) {
		if (!host_matches(test->pattern, name))
			continue;
		fit |= test->refuses ? FIT_REFUSES : *test->pattern == '*' ? FIT_PERMITS_DOMAIN : FIT_PERMITS_NAME;
		refusing_layers &= ~((unsigned)!test->refuses << test->layer);
	}
	return refusing_layers ? fit & ~FIT_PERMITS : fit;
}

bool name_is_in_policy(const struct resolver *resolver, const char *name)
{
	return fit_of(resolver, name);
}

/* Copies what comes before the search domain, if the name ends with that. `stem` may be `name`. */
static bool cut_domain(const char *name, const char *domain, char stem[HOST_NAME_SIZE])
{
	size_t length = strlen(name), tail = strlen(domain) + 1;

	if (length <= tail || name[length - tail] != '.' || strcmp(name + length - tail + 1, domain) != 0)
		return false;
	memmove(stem, name, length - tail);
	stem[length - tail] = '\0';
	return true;
}

static const struct alias *aliases_end(const struct resolver *resolver)
{
	return resolver->aliases + smaller(resolver->alias_count, ALIAS_LIMIT);
}

/* A wildcard is not tried with a search domain, which would take the program's own labels to another server. */
bool name_may_be_asked(const struct resolver *resolver, const char *name)
{
	char stem[HOST_NAME_SIZE];

	for (unsigned i = 0; i < resolver->search_count; i++)
		if (cut_domain(name, resolver->search[i], stem) && fit_of(resolver, stem) & FIT_PERMITS_NAME)
			return true;
	for (const struct alias *alias = resolver->aliases; alias < aliases_end(resolver); alias++)
		if (strcmp(alias->target, name) == 0)
			return true;
	return fit_of(resolver, name) & FIT_PERMITS;
}

static bool search_finds_permitted(const struct resolver *resolver, const char *stem)
{
	char name[2 * HOST_NAME_SIZE];

	for (unsigned i = 0; i < resolver->search_count; i++) {
		snprintf(name, sizeof name, "%s.%s", stem, resolver->search[i]);
		/* Any name fits a wildcard for the search domain, and only a short one is likely to be meant so. */
		if (fit_of(resolver, name) & (strchr(stem, '.') ? FIT_PERMITS_NAME : FIT_PERMITS))
			return true;
	}
	return fit_of(resolver, stem) & FIT_PERMITS;
}

/* Takes the longest search domain off the name, if it has one. */
static bool cut_any_domain(const struct resolver *resolver, char name[HOST_NAME_SIZE])
{
	const char *longest = "";
	char stem[HOST_NAME_SIZE];

	for (unsigned i = 0; i < resolver->search_count; i++)
		if (strlen(resolver->search[i]) > strlen(longest) && cut_domain(name, resolver->search[i], stem))
			longest = resolver->search[i];
	return *longest && cut_domain(name, longest, name);
}

/* These two race with copy_steady() in the table's readers. */
static void begin_change(uint32_t *version)
{
	__atomic_add_fetch(version, 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static void end_change(uint32_t *version)
{
	__atomic_add_fetch(version, 1, __ATOMIC_RELEASE);
}

void note_refusal(struct resolver *resolver, const char *name, uint16_t port)
{
	struct host_table *table = resolver->table;
	struct refused_name *refusal = &table->refusals[table->refusal_count % REFUSED_NAME_LIMIT];
	char stem[HOST_NAME_SIZE], shown[HOST_NAME_SIZE];
	uint32_t hash = 0;

	snprintf(stem, sizeof stem, "%s", name);
	memcpy(shown, stem, sizeof shown);
	do {
		if (search_finds_permitted(resolver, stem))
			return;
		if (strchr(stem, '.'))
			memcpy(shown, stem, sizeof shown);
	} while (cut_any_domain(resolver, stem));
	for (const char *at = stem; *at; at++)
		hash = hash * 31 + (uint8_t)*at;

	begin_change(&refusal->version);
	refusal->stem = hash;
	refusal->port = port;
	memcpy(refusal->name, shown, strlen(shown) + 1);
	end_change(&refusal->version);
	__atomic_add_fetch(&table->refusal_count, 1, __ATOMIC_RELEASE);
}

void note_alias(struct resolver *resolver, const char *name, const char *target)
{
	struct alias added = {0};

	snprintf(added.target, sizeof added.target, "%s", target);
	snprintf(added.origin, sizeof added.origin, "%s", name);
	/* A name that no rule fits was itself asked for as a target. */
	for (const struct alias *alias = resolver->aliases; alias < aliases_end(resolver); alias++)
		if (strcmp(alias->target, name) == 0 && !name_is_in_policy(resolver, name))
			memcpy(added.origin, alias->origin, sizeof added.origin);
	for (const struct alias *alias = resolver->aliases; alias < aliases_end(resolver); alias++)
		if (strcmp(alias->target, added.target) == 0 && strcmp(alias->origin, added.origin) == 0)
			return;
	resolver->aliases[resolver->alias_count++ % ALIAS_LIMIT] = added;
}

bool note_address(struct resolver *resolver, const char *name, const uint8_t ip[16], enum origin_of_address origin)
{
	struct host_table *table = resolver->table;
	struct host_entry *end = table->entries + table->entry_count, *oldest = NULL;
	bool is_shown = origin == FROM_ANSWER || name_is_in_policy(resolver, name);

	for (struct host_entry *entry = table->entries; entry < end; entry++) {
		if (memcmp(entry->ip, ip, sizeof entry->ip) == 0 && strcmp(entry->name, name) == 0) {
			entry->is_shown |= is_shown;
			entry->last_seen = ++resolver->answer_count;
			return true;
		}
		if (!entry->is_pinned && (!oldest || entry->last_seen < oldest->last_seen))
			oldest = entry;
	}

	struct host_entry *entry = table->entry_count < HOST_ENTRY_LIMIT ? end : oldest;

	if (!entry)
		return false;
	begin_change(&entry->version);
	memcpy(entry->ip, ip, sizeof entry->ip);
	snprintf(entry->name, sizeof entry->name, "%s", name);
	entry->is_shown = is_shown;
	entry->is_pinned = origin == FROM_HOSTS_FILE || fit_of(resolver, name) & FIT_REFUSES;
	entry->last_seen = ++resolver->answer_count;
	end_change(&entry->version);
	if (entry == end)
		__atomic_add_fetch(&table->entry_count, 1, __ATOMIC_RELEASE);
	return true;
}

/* The name in the policy is noted last, and so is the one that records show. */
static bool note_with_stems(struct resolver *resolver, const char *name, const uint8_t ip[16])
{
	bool is_noted = note_address(resolver, name, ip, FROM_ANSWER);
	char stem[HOST_NAME_SIZE];

	for (unsigned i = 0; i < resolver->search_count; i++)
		if (cut_domain(name, resolver->search[i], stem) &&
		    fit_of(resolver, stem) & (FIT_PERMITS_NAME | FIT_REFUSES))
			is_noted &= note_address(resolver, stem, ip, FROM_ANSWER);
	return is_noted;
}

bool note_answer(struct resolver *resolver, const char *name, const uint8_t ip[16])
{
	bool is_noted = note_with_stems(resolver, name, ip);

	for (const struct alias *alias = resolver->aliases; alias < aliases_end(resolver); alias++)
		if (strcmp(alias->target, name) == 0)
			is_noted &= note_with_stems(resolver, alias->origin, ip);
	return is_noted;
}
