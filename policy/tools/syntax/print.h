/* From a tree back to text, which parses to the same tree. */
#pragma once

#include "base/text.h"
#include "policy/tools/syntax/tree.h"

/* Under `expand`, variables are shown as their values. */
void print_term(struct text *text, const struct term *term, bool expand);
void print_terms(struct text *text, const struct term *list, const char *separator, bool expand);
/* One line of .pol, without its line break. */
void print_statement(struct text *text, const struct statement *statement, bool expand);

/* A whole file. */
void print_pol(struct text *text, const struct statement *statements);
void print_yaml(struct text *text, const struct statement *statements);
