#include "guards/floor/summary.h"

#include "guards/floor/delegation.h"
#include "guards/floor/summary_lines.h"

#include <stdlib.h>
#include <string.h>

#define ITEMS_SHOWN 4

bool gate_passes(const struct floor *floor, enum operation_id operation)
{
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if ((call_spelling(call)->operation == operation || call_alternative(call) == operation) &&
		    (floor->calls[call].policy != END_KILL || floor->calls[call].runtime != END_KILL))
			return true;
	return floor->mode == FLOOR_OFF;
}

static void say_looking_up(struct phrase *phrase, const struct summary_source *source)
{
	(void)source;
	phrase_say(phrase, "whether any file exists, and its size, owner and times");
}

static void say_signalling(struct phrase *phrase, const struct summary_source *source)
{
	const struct floor *floor = source->floor;
	bool is_full = floor->mode == FLOOR_FULL, is_scoped = is_full && floor_landlock_abi(floor) >= ABI_SCOPES;

	if (held_by_landlock(source).scopes & SCOPE_SIGNALS ||
	    (is_scoped && !floor_delegation(floor, CALL_kill) && !floor_delegation(floor, CALL_tgkill)))
		phrase_say(phrase, "only the sandbox's own processes");
	else if (is_scoped)
		phrase_say(phrase, "the sandbox's own processes, and others as far as the policy permits");
	else
		phrase_say(phrase, "other processes of its user%s",
		           is_full ? ", and end the supervisor, which opens nothing" : "");
}

static bool has_log_rule(const struct policy_image *policy)
{
	for (uint32_t rule = 0; rule < policy->sections[SECTION_RULES].count; rule++)
		if (image_rule(policy, rule)->action == ACTION_LOG)
			return true;
	return false;
}

static void say_the_rest(struct phrase *phrase, const struct summary_source *source)
{
	const struct floor *floor = source->floor;

	if (floor->mode == FLOOR_OFF) {
		phrase_say(phrase, "make any system call");
		return;
	}
	if (gate_passes(floor, OP_io_uring_setup))
		phrase_say(phrase, "escape everything but Landlock through io_uring");
	if (gate_passes(floor, OP_ptrace) && source->landlock->ruleset < 0 &&
	    !(floor->mode == FLOOR_FULL && floor_trusts_kernel(floor, CALL_openat)))
		phrase_say(phrase, "take over what it can trace");
	phrase_say(phrase, "use the descriptors that it inherits or receives");
	if (has_log_rule(floor->policy))
		phrase_say(phrase, "avoid being logged");
}

/* Most shipped includes only permit, or answer a program's probes. An injected fault protects nothing either. */
static bool is_worth_naming(const struct policy_image *policy, uint32_t index)
{
	const struct rule *rule = image_rule(policy, index);

	if (!rule_is_shipped(policy, index))
		return !rule_is_fault(policy, rule);
	return rule->origin == ORIGIN_ESCAPES || rule->origin == ORIGIN_EXEC_GUARD ||
	       strcmp(image_string(policy, rule->file), "<no-network>") == 0;
}

typedef bool rule_filter(const struct summary_source *source, uint32_t rule);

/* The author's rules come first, and the mode is the last of them. */
static bool gather_rules(struct phrase *phrase, const struct summary_source *source, rule_filter *is_wanted)
{
	const struct policy_image *policy = source->floor->policy;
	uint32_t count = policy->sections[SECTION_RULES].count;

	for (int shipped = 0; shipped <= 1; shipped++)
		for (uint32_t place = 1; place <= count; place++) {
			uint32_t rule = place % count;

			if (rule_is_shipped(policy, rule) == shipped && is_worth_naming(policy, rule) &&
			    is_wanted(source, rule))
				phrase_rule(phrase, "", policy, rule, "");
		}
	return phrase->count;
}

/* An include is named as a whole, so it binds in part even if one of its rules does not bind at all. */
static bool is_unheld(const struct summary_source *source, uint32_t rule)
{
	return source->marks[rule].hold == HOLD_MONITOR_ONLY &&
	       (source->floor->mode == FLOOR_OFF || !rule_is_shipped(source->floor->policy, rule));
}

static bool is_partly_held(const struct summary_source *source, uint32_t rule)
{
	return !mark_is_held(&source->marks[rule]) && !is_unheld(source, rule);
}

static bool needs_full_floor(const struct summary_source *source, uint32_t rule)
{
	return !mark_is_held(&source->marks[rule]) && mark_is_held(&source->under_full[rule]);
}

static bool stops_strict_floor(const struct summary_source *source, uint32_t rule)
{
	return source->floor->mode == FLOOR_STRICT && source->marks[rule].fails_strict;
}

static void say_unheld(struct phrase *phrase, const struct summary_source *source)
{
	if (gather_rules(phrase, source, is_unheld))
		phrase_list(phrase);
	else
		phrase_say(phrase, "none");
}

static void say_partly_held(struct phrase *phrase, const struct summary_source *source)
{
	gather_rules(phrase, source, is_partly_held);
	phrase_list(phrase);
}

static void say_stopping_strict(struct phrase *phrase, const struct summary_source *source)
{
	gather_rules(phrase, source, stops_strict_floor);
	phrase_list(phrase);
}

static void say_remedy(struct phrase *phrase, const struct summary_source *source)
{
	if (gather_rules(phrase, source, needs_full_floor)) {
		phrase_say(phrase, "floor:full would hold ");
		phrase_list(phrase);
	}
}

static const struct topic {
	const char *key, *label;
	summary_writer *write;
	bool is_ability;
} topics[] = {
        {"read", "read", say_reading, true},
        {"write", "write", say_writing, true},
        {"remove", "remove", say_removing, true},
        {"change", "change", say_changing, true},
        {"look_up", "look up", say_looking_up, true},
        {"run", "run", say_running, true},
        {"reach", "reach", say_reaching, true},
        {"listen", "listen on", say_listening, true},
        {"signal", "signal", say_signalling, true},
        {"also", "also", say_the_rest, true},
        {"not_held", "Rules that do not bind it", say_unheld, false},
        {"partly_held", "Rules that bind it only in part", say_partly_held, false},
        {"stops_strict", "A strict floor does not start, because of", say_stopping_strict, false},
        {"remedy", "Remedy", say_remedy, false},
};

_Static_assert(COUNT(topics) <= SUMMARY_LIMIT, "the summary has a heading, and at most 15 lines");

bool floor_summarize(const struct summary_source *source, struct summary *summary)
{
	summary->count = 0;
	for (const struct topic *topic = topics; topic < topics + COUNT(topics); topic++) {
		char *text = NULL;
		size_t length = 0;
		struct phrase phrase = {.out = open_memstream(&text, &length),
		                        .shown = source->is_whole ? SIZE_MAX : ITEMS_SHOWN};

		if (!phrase.out)
			return false;
		topic->write(&phrase, source);
		phrase_drop_list(&phrase);
		phrase.failed |= ferror(phrase.out) != 0;
		if (fclose(phrase.out) != 0 || phrase.failed || !text) {
			free(text);
			return false;
		}
		summary->lines[summary->count++] =
		        (struct summary_line){topic->key, topic->label, topic->is_ability, text};
	}
	return true;
}

void summary_free(struct summary *summary)
{
	while (summary->count)
		free(summary->lines[--summary->count].text);
}
