/* What the files that write the profiles ask of each other. */
#pragma once

#include "policy/tools/compile/shipped.h"
#include "policy/tools/flags/writer.h"

struct choice {
	const struct shipped *profile;
	const char *reason; /* the heading that it stands under */
};

static inline const struct choice *choice_at(const struct vector *choices, size_t index)
{
	return (const struct choice *)choices->items + index;
}

/* profiles.c */
/* The profiles of --profile, the one for PROGRAM, and those for the tools that these may start. */
const struct vector *chosen_profiles(struct writer *writer);
/* Whether some profile is for a program of this name. */
bool has_profile(const char *program);
/* Whether a list with spaces between has this word. */
bool has_word(const char *words, const char *word, size_t length);

/* installation.c */
/* The name of the program that a script's first line names, also through env; or NULL. */
const char *interpreter_name(struct writer *writer, const char *script);

/* user_settings.c */
void write_git_identity(struct writer *writer);
/* Keeps those of these variables whose URLs hold no token. */
void write_addresses(struct writer *writer, const char *variables);
