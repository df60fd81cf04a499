#include "policy/tools/syntax/yaml_nodes.h"

#include "policy/tools/syntax/diagnostics.h"
#include "policy/tools/syntax/trie.h"

#include <string.h>
#include <yaml.h>

#define NODE_WEIGHT 16
#define WEIGHT_LIMIT (2 * SOURCE_LIMIT)

struct reader {
	struct workspace *workspace;
	const struct source *source;
	yaml_parser_t parser;
	yaml_event_t event;
	struct trie anchors; /* to indexes in `anchored`, from 1 */
	struct vector anchored;
	size_t weight;
};

static struct location location_of(const struct reader *reader, yaml_mark_t mark)
{
	return (struct location){reader->source, mark.line + 1, mark.column + 1};
}

/* For an invalid byte, libyaml gives only an offset, not a line and a column. */
static yaml_mark_t mark_at(const struct source *source, size_t offset)
{
	yaml_mark_t mark = {0};

	for (size_t i = 0; i < offset && i < source->length; i++) {
		mark.line += source->text[i] == '\n';
		mark.column = source->text[i] == '\n' ? 0 : mark.column + ((source->text[i] & 0xc0) != 0x80);
	}
	return mark;
}

static bool next_event(struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;

	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(&reader->parser, &reader->event))
		return true;

	bool unreadable = parser->error == YAML_READER_ERROR;
	bool bare_star = parser->context && strstr(parser->context, "alias");
	error_at(reader->workspace,
	         location_of(reader,
	                     unreadable ? mark_at(reader->source, parser->problem_offset) : parser->problem_mark),
	         "bad YAML: %s%s%s%s", parser->problem ? parser->problem : "out of memory", parser->context ? " " : "",
	         parser->context ? parser->context : "",
	         unreadable                 ? "; save the file as UTF-8"
	         : bare_star                ? "; write a wildcard as \"*\""
	         : reader->source->has_tabs ? "; a tab in the indentation counts as 8 spaces"
	                                    : "");
	return false;
}

static uint32_t *anchor_slot(struct reader *reader, const yaml_char_t *name)
{
	return trie_value(reader->workspace, &reader->anchors, (const char *)name, strlen((const char *)name));
}

static bool read_alias(struct reader *reader, struct node *node)
{
	uint32_t index = *anchor_slot(reader, reader->event.data.alias.anchor);

	if (!index) {
		error_at(reader->workspace, node->location, "no anchor &%.40s is complete before this alias",
		         reader->event.data.alias.anchor);
		return false;
	}
	*node = ((struct node *)reader->anchored.items)[index - 1];
	reader->weight += node->weight;
	return true;
}

static bool read_scalar(struct reader *reader, struct node *node)
{
	const char *value = (const char *)reader->event.data.scalar.value;
	size_t length = reader->event.data.scalar.length;
	yaml_scalar_style_t style = reader->event.data.scalar.style;

	if (memchr(value, '\0', length)) {
		error_at(reader->workspace, node->location, "this string holds a NUL; write \\x00 in single quotes");
		return false;
	}
	node->text = workspace_copy(reader->workspace, value, length);
	node->quoted = style != YAML_PLAIN_SCALAR_STYLE;
	node->location.column += style == YAML_SINGLE_QUOTED_SCALAR_STYLE || style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
	if (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE)
		node->location = (struct location){reader->source, node->location.line + 1, 1};
	reader->weight += length;
	return true;
}

static struct node *read_node(struct reader *reader, unsigned depth);

static bool read_children(struct reader *reader, struct node *node, unsigned depth)
{
	node->kind = reader->event.type == YAML_SEQUENCE_START_EVENT ? NODE_LIST : NODE_MAPPING;
	node->depth = 1;
	for (struct node **link = &node->children; depth < DEPTH_LIMIT; link = &(*link)->next) {
		if (!next_event(reader))
			return false;
		if (reader->event.type == YAML_SEQUENCE_END_EVENT || reader->event.type == YAML_MAPPING_END_EVENT)
			break;
		if (!(*link = read_node(reader, depth + 1)))
			return false;
		node->depth = larger(node->depth, (*link)->depth + 1);
	}
	return true;
}

static bool within_limits(struct reader *reader, struct location location, unsigned depth)
{
	if (depth > DEPTH_LIMIT)
		limit_at(reader->workspace, location, "the YAML nests more than %d deep", DEPTH_LIMIT);
	else if (reader->weight > WEIGHT_LIMIT)
		limit_at(reader->workspace, location, "the YAML is too large, with its aliases spelled out");
	return !reader->workspace->halted;
}

/* Reads the node that the present event starts. */
static struct node *read_node(struct reader *reader, unsigned depth)
{
	const yaml_event_t *event = &reader->event;
	struct location location = location_of(reader, event->start_mark);
	struct node *node = NEW(reader->workspace, struct node);
	size_t weight_before = reader->weight;

	*node = (struct node){.location = location, .text = ""};
	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(reader, node) && within_limits(reader, location, depth + node->depth) ? node : NULL;

	/* Scalars, lists and mappings all start with these two members. */
	const char *anchor = (const char *)event->data.scalar.anchor;
	if (event->data.scalar.tag) {
		error_at(reader->workspace, location, "a YAML tag means nothing here");
		return NULL;
	}
	if (anchor)
		anchor = workspace_copy(reader->workspace, anchor, strlen(anchor));
	reader->weight += NODE_WEIGHT;
	if (!(event->type == YAML_SCALAR_EVENT ? read_scalar(reader, node) : read_children(reader, node, depth)) ||
	    !within_limits(reader, location, depth + node->depth))
		return NULL;
	node->weight = reader->weight - weight_before;
	if (anchor) {
		*VECTOR_ADD(reader->workspace, &reader->anchored, struct node) = *node;
		*anchor_slot(reader, (const yaml_char_t *)anchor) = reader->anchored.count;
	}
	return node;
}

static struct node *read_stream(struct reader *reader)
{
	struct node *root = NULL;

	while (next_event(reader)) {
		if (reader->event.type == YAML_STREAM_END_EVENT)
			return root;
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;

		struct node *node = next_event(reader) ? read_node(reader, 0) : NULL;
		if (!node)
			return NULL;
		if (node->kind == NODE_SCALAR && !*node->text)
			continue;
		if (root) {
			error_at(reader->workspace, node->location,
			         "a policy is one YAML document, and this is a second");
			return NULL;
		}
		root = node;
	}
	return NULL;
}

struct node *yaml_nodes(struct workspace *workspace, const struct source *source)
{
	struct reader *reader = NEW(workspace, struct reader);

	reader->workspace = workspace;
	reader->source = source;
	if (!yaml_parser_initialize(&reader->parser))
		longjmp(workspace->exhausted, 1);
	yaml_parser_set_encoding(&reader->parser, YAML_UTF8_ENCODING);
	yaml_parser_set_input_string(&reader->parser, (const unsigned char *)source->text, source->length);

	struct node *root = read_stream(reader);
	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	return root;
}
