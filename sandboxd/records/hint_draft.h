/* What the files that write a hint share. */
#pragma once

#include "sandboxd/records/hint_text.h"

enum advice {
	ADVICE_SILENCE,  /* the call was only a probe */
	ADVICE_OPTION,   /* `option` holds the options that allow it */
	ADVICE_TOO_WIDE, /* `option` holds the directory that would have to be granted whole */
	ADVICE_DENIED,   /* `option` names the option that refuses it, and that no other can lift */
	ADVICE_NONE,
};

struct hint_draft {
	struct hint *hint;
	const struct record *record;
	struct witness *witness;
	struct request *scratch;
	struct text deed; /* what the program may not do: "read /etc/shadow" */
	struct text option;
};

/* hint_text.c */
/* Writes the bytes as one word of a shell, in printable ASCII. */
void print_shell_word(struct text *text, const char *bytes, size_t length);
/* Sets the deed, unless there is one. */
void hint_set_deed(struct hint_draft *draft, const char *verb, const char *subject, size_t length);
/* Whether the rule was written for an option, and not by a profile or by <standard>. */
bool is_rule_of_option(const struct settings *settings, struct verdict verdict);
/* Whether --deny or --rule gave the verdict. If so, it sets the option. */
bool hint_blames_option(struct hint_draft *draft, struct verdict verdict);
/* Advises a --rule, for a call that no other option covers. */
enum advice advise_rule(struct hint_draft *draft, const struct act *act);

/* hint_files.c */
/* Whether the call needs a file that is not there. */
bool lacks_its_file(const struct request *request);
enum advice advise_on_files(struct hint_draft *draft);

/* hint_network.c */
enum advice advise_on_address(struct hint_draft *draft, const struct act *act);
