/* The part of `check --floor` that marks each rule. */
#pragma once

#include "guards/floor/marks.h"
#include "policy/tools/compile/compiler.h"

struct marked_policy {
	const struct compiler *compiler;
	const struct mark *marks;
	const struct mark *under_full;   /* which show the remedy */
	const struct mark *under_strict; /* which show what a strict floor would refuse */
};

/* As the members of a JSON array. */
void print_marks_as_json(const struct marked_policy *policy);
/* Unless `expand` is set, each shipped include takes one line. */
void print_marks(const struct marked_policy *policy, bool expand);
