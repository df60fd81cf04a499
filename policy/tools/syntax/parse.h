/* Parses .pol or YAML into the syntax tree of tree.h. What cannot be parsed is reported and left out. */
#pragma once

#include "policy/tools/syntax/tree.h"

/* A whole source, in whichever syntax it is. */
struct statement *parse_source(struct workspace *workspace, const struct source *source);
struct statement *parse_yaml(struct workspace *workspace, const struct source *source);

/* Pieces of .pol that lie within something else, at `start`. NULL after an error. */
struct statement *parse_statements(struct workspace *workspace, const char *text, size_t length, struct location start);
struct term *parse_terms(struct workspace *workspace, const char *text, struct location start);
/* A rule without its action. */
struct statement *parse_call(struct workspace *workspace, const char *text, struct location start);

/* The words that start a condition, ending with NULL. */
extern const char *const condition_names[];
/* Counts a statement against the limit on rules. */
void count_statement(struct workspace *workspace, const struct statement *statement);
