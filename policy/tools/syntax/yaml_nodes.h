/* A YAML document as nodes, read by libyaml within our limits. An alias shares what it points to. */
#pragma once

#include "policy/tools/syntax/source.h"

enum node_kind {
	NODE_SCALAR,
	NODE_LIST,
	NODE_MAPPING, /* its children are a key, a value, a key, ... */
};

struct node {
	uint8_t kind; /* enum node_kind */
	bool quoted;
	uint8_t depth;
	uint32_t weight; /* roughly its size in bytes with every alias spelled out */
	struct location location;
	const char *text; /* empty, unless it is a scalar */
	struct node *children;
	struct node *next;
};

/* NULL if the document is empty, or after an error. */
struct node *yaml_nodes(struct workspace *workspace, const struct source *source);
