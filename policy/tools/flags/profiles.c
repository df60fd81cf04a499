/* Chooses and lists the profiles: the shipped includes that are called <profiles/NAME>. */
#include "policy/tools/flags/profiles.h"

#include <ctype.h>

void print_profiles(FILE *out)
{
	for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++) {
		if (shipped->profile)
			fprintf(out, "%-8s %s\n", shipped->profile, shipped->summary);
		if (shipped->profile && shipped->programs[0])
			fprintf(out, "%-8s Added for: %s\n", "", shipped->programs);
	}
}

bool has_word(const char *words, const char *word, size_t length)
{
	for (size_t span; *(words += strspn(words, " ")); words += span) {
		span = strcspn(words, " ");
		if (span == length && memcmp(words, word, length) == 0)
			return true;
	}
	return false;
}

/* A version at the end of the name is passed over, as in python3.11 and gcc-12. */
static bool is_for_program(const struct shipped *profile, const char *program)
{
	const char *name = last_name(program);
	size_t length = strlen(name);

	while (length && !has_word(profile->programs, name, length)) {
		if (!isdigit((uint8_t)name[length - 1]) && !strchr(".-", name[length - 1]))
			return false;
		length--;
	}
	return length;
}

bool has_profile(const char *program)
{
	for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++)
		if (shipped->profile && is_for_program(shipped, program))
			return true;
	return false;
}

static bool is_named(const struct shipped *shipped, const char *name)
{
	return shipped->profile && strcmp(shipped->profile, name) == 0;
}

/* A program's name will do for its profile's, so that --profile npm works. */
static const struct shipped *find_profile(struct writer *writer, const struct flag *flag)
{
	for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++)
		if (is_named(shipped, flag->value))
			return shipped;
	for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++)
		if (shipped->profile && has_word(shipped->programs, flag->value, strlen(flag->value)))
			return shipped;
	reject_flag(writer, flag, "there is no such profile; --profile list names them");
}

/* The profile for PROGRAM, or else for its interpreter; or NULL. */
static const struct shipped *find_unasked(struct writer *writer)
{
	const struct flags *flags = writer->flags;

	if (!flags->name || !flags_are_standard(flags))
		return NULL;

	const char *names[] = {flags->name, flags->program ? interpreter_name(writer, flags->program) : NULL};

	for (size_t i = 0; i < COUNT(names) && names[i]; i++)
		for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++)
			if (shipped->profile && is_for_program(shipped, names[i]))
				return shipped;
	return NULL;
}

static void choose(struct vector *chosen, struct writer *writer, const struct shipped *profile, const char *reason)
{
	const struct choice *choices = chosen->items;

	for (size_t i = 0; i < chosen->count; i++)
		if (choices[i].profile == profile)
			return;
	*VECTOR_ADD(&writer->workspace, chosen, struct choice) = (struct choice){profile, reason};
}

const struct vector *chosen_profiles(struct writer *writer)
{
	struct vector *chosen = new_vector(writer);
	const struct shipped *unasked = find_unasked(writer);
	bool starts_tools = false;

	FOR_EACH_FLAG (flag, writer, FLAG_PROFILE)
		choose(chosen, writer, find_profile(writer, flag), "--profile");
	if (unasked)
		choose(chosen, writer, unasked, "The profile for the program");
	for (size_t i = 0; i < chosen->count && flags_are_standard(writer->flags); i++)
		starts_tools |= choice_at(chosen, i)->profile->starts_tools;
	for (const struct shipped *shipped = shipped_policies; starts_tools && shipped->name; shipped++)
		if (shipped->profile)
			choose(chosen, writer, shipped, "The tools that it may start");
	return chosen;
}

static bool has_network(struct writer *writer)
{
	FOR_EACH_FLAG (flag, writer, FLAG_NET)
		return true;
	return false;
}

void write_profiles(struct writer *writer)
{
	const struct vector *chosen = chosen_profiles(writer);

	for (size_t i = 0; i < chosen->count; i++) {
		write_heading(writer, choice_at(chosen, i)->reason);
		fprintf(writer->out, "include %s\n", choice_at(chosen, i)->profile->name);
	}
	for (size_t i = 0; i < chosen->count && has_network(writer); i++)
		write_addresses(writer, choice_at(chosen, i)->profile->addresses);
	for (size_t i = 0; i < chosen->count; i++)
		if (is_named(choice_at(chosen, i)->profile, "git"))
			write_git_identity(writer);
}
