/* Chooses and lists the profiles: the shipped includes that are called <profiles/NAME>. */
#include "policy/tools/compile/shipped.h"
#include "policy/tools/flags/writer.h"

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

static bool has_word(const char *words, const char *word, size_t length)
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

void write_profiles(struct writer *writer)
{
	const struct flags *flags = writer->flags;

	FOR_EACH_FLAG(flag, writer, FLAG_PROFILE) {
		write_heading(writer, "--profile");
		fprintf(writer->out, "include %s\n", find_profile(writer, flag)->name);
	}
	for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++)
		if (shipped->profile && flags->name && flags_are_standard(flags) && is_for_program(shipped, flags->name)) {
			write_heading(writer, "The profile for the program");
			fprintf(writer->out, "include %s\n", shipped->name);
		}
}
