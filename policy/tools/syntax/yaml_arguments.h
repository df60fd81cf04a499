/* Reads a YAML rule's `args`, and the other values in which YAML's quotes replace those of .pol. */
#pragma once

#include "policy/tools/syntax/tree.h"
#include "policy/tools/syntax/yaml_nodes.h"

/* The arguments of one call or group, by position. Returns false after an error. */
bool yaml_arguments(struct workspace *workspace, struct term *subject, const struct node *arguments);

/* One value in .pol's notation. If `is_text`, a scalar is a string unless yaml_is_expression(). A list is any(...). */
struct term *yaml_value(struct workspace *workspace, const struct node *node, bool is_text);
bool yaml_is_expression(const char *text);
/* Whether the argument at this position is a path or a string. */
bool yaml_takes_text(const struct term *subject, unsigned position);

/*
 * Stores the value of each key of a mapping in `values`, at the key's index in `names`. Keys merged with << count too.
 */
bool yaml_keys(struct workspace *workspace, const struct node *mapping, const char *what, const char *const *names,
               const struct node **values);
