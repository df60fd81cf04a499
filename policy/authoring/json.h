/* Finds things in JSON that libyaml has read. */
#pragma once

#include "policy/syntax/yaml_nodes.h"

#include <string.h>

/* NULL if the object has no such key, or is no object. */
static inline const struct node *json_member(const struct node *object, const char *key)
{
	if (!object || object->kind != NODE_MAPPING)
		return NULL;
	for (const struct node *name = object->children; name && name->next; name = name->next->next)
		if (strcmp(name->text, key) == 0)
			return name->next;
	return NULL;
}

/* NULL for anything but a string. */
static inline const char *json_string(const struct node *node)
{
	return node && node->kind == NODE_SCALAR && node->quoted ? node->text : NULL;
}

/* For true, false and null. */
static inline bool json_is(const struct node *node, const char *word)
{
	return node && !node->quoted && strcmp(node->text, word) == 0;
}

/* The first item; NULL for anything but a list. */
static inline const struct node *json_items(const struct node *node)
{
	return node && node->kind == NODE_LIST ? node->children : NULL;
}

static inline size_t json_count(const struct node *list)
{
	size_t count = 0;

	for (const struct node *item = json_items(list); item; item = item->next)
		count++;
	return count;
}
