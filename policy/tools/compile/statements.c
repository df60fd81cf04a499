/* Goes through the statements in order, and into each include where it stands. */
#include "policy/tools/compile/hosts.h"
#include "policy/tools/compile/shipped.h"
#include "policy/tools/compile/values.h"
#include "policy/tools/compile/written_call.h"
#include "policy/tools/syntax/foreign_formats.h"
#include "policy/tools/syntax/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SITE_INCLUDES "/etc/detox/include"

/* Including a file a second time could decide nothing new, so it is skipped. */
enum inclusion {
	NOT_INCLUDED,
	BEING_INCLUDED,
	INCLUDED,
};

static uint32_t *inclusion_of(struct compiler *compiler, const void *identity, size_t size)
{
	return trie_value(&compiler->workspace, &compiler->included, identity, size);
}

static void close_file(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

struct statement *compile_source(struct compiler *compiler, const struct source *source, unsigned depth)
{
	struct workspace *workspace = &compiler->workspace;
	uint32_t earlier = workspace->diagnostics.count, earlier_errors = workspace->error_count;
	struct statement *statements = source ? parse_source(workspace, source) : NULL;

	compile_statements(compiler, statements, depth);

	const char *format = source && workspace->error_count > earlier_errors ? foreign_format(source) : NULL;
	if (format) {
		/* One error stands for all that the file has caused. */
		workspace->diagnostics.count = earlier;
		workspace->error_count = earlier_errors;
		workspace->halted = false;
		limit_at(workspace, (struct location){.source = source}, "this is not a detox policy, but %s", format);
	}
	return statements;
}

struct statement *compile_file(struct compiler *compiler, const char *name, const struct term *asker, unsigned depth)
{
	struct workspace *workspace = &compiler->workspace;
	/* The policy itself may be a pipe. An include must not make us wait for one. */
	CLEANUP(close_file) int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | (asker ? O_NONBLOCK : 0));
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0) {
		if (asker)
			ERROR(compiler, asker, "cannot read %s: %s", name, strerror(errno));
		else
			error_at(workspace, (struct location){.source = source_of_text(workspace, name, "", 0)},
			         "cannot read the policy: %s", strerror(errno));
		return NULL;
	}
	if (asker && !S_ISREG(status.st_mode)) {
		ERROR(compiler, asker, "cannot include %s: it is not a regular file", name);
		return NULL;
	}

	const uint64_t identity[] = {status.st_dev, status.st_ino};
	uint32_t *inclusion = inclusion_of(compiler, identity, sizeof identity);
	if (asker && *inclusion == BEING_INCLUDED)
		ERROR(compiler, asker, "include cycle: %s is already being included", name);
	if (asker && *inclusion != NOT_INCLUDED)
		return NULL;
	*inclusion = BEING_INCLUDED;

	const struct source *source = source_read(workspace, name, fd);

	if (!asker)
		compiler->source = source;

	struct statement *statements = compile_source(compiler, source, depth);
	*inclusion_of(compiler, identity, sizeof identity) = INCLUDED;
	return statements;
}

static const struct shipped *find_shipped(const char *name)
{
	for (const struct shipped *shipped = shipped_policies; shipped->name; shipped++)
		if (strcasecmp(shipped->name, name) == 0)
			return shipped;
	return NULL;
}

static void include_shipped(struct compiler *compiler, const struct shipped *shipped, enum origin origin,
                            unsigned depth)
{
	uint32_t *inclusion = inclusion_of(compiler, shipped->name, strlen(shipped->name));
	enum origin outer = compiler->origin;

	if (*inclusion != NOT_INCLUDED)
		return;
	*inclusion = INCLUDED;

	struct source *source = source_of_text(&compiler->workspace, shipped->name, shipped->text, shipped->length);
	source->shipped = true;
	compiler->origin = origin;
	compile_statements(compiler, parse_source(&compiler->workspace, source), depth);
	compiler->origin = outer;
}

void compile_shipped(struct compiler *compiler, const char *name, enum origin origin)
{
	include_shipped(compiler, find_shipped(name), origin, 1);
}

/* DIRECTORY/NAME with one of the usual endings, or as it stands; or NULL. */
static const char *find_in(struct compiler *compiler, const char *directory, const char *name)
{
	static const char *const endings[] = {".pol", ".yaml", ".yml", ""};
	struct stat status;

	for (size_t i = 0; i < COUNT(endings); i++) {
		const char *path = workspace_format(&compiler->workspace, "%s/%s%s", directory, name, endings[i]);

		/* One that cannot be examined is reported, and not passed over for a later one. */
		if (stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : errno != ENOENT && errno != ENOTDIR)
			return path;
	}
	return NULL;
}

static const char *find_installed(struct compiler *compiler, const char *name)
{
	const struct policy_input *input = compiler->input;
	const char *path = NULL;

	for (size_t i = 0; !path && i < input->include_directory_count; i++)
		path = find_in(compiler, input->include_directories[i], name);
	return path ?: find_in(compiler, SITE_INCLUDES, name);
}

static void include_by_name(struct compiler *compiler, const struct term *term, unsigned depth)
{
	struct nearest nearest = {.word = workspace_format(&compiler->workspace, "<%s>", term->text)};
	const struct shipped *shipped = find_shipped(nearest.word);

	if (shipped && !shipped->implied) {
		bool is_escapes = strcmp(shipped->name, "<escapes>") == 0;

		compiler->includes_escapes |= is_escapes;
		/*
		 * Only these two are checked for being shadowed. The other includes refuse only to answer a program's
		 * probes, and a policy is meant to override that.
		 */
		compiler->include = is_escapes || strcmp(shipped->name, "<no-network>") == 0 ? term : NULL;
		include_shipped(compiler, shipped, is_escapes ? ORIGIN_ESCAPES : ORIGIN_POLICY, depth);
		compiler->include = NULL;
		return;
	}

	const char *path = find_installed(compiler, term->text);

	if (path) {
		compile_file(compiler, path, term, depth);
		return;
	}
	for (shipped = shipped_policies; shipped->name; shipped++)
		if (!shipped->implied)
			nearest_offer(&nearest, shipped->name);
	error_unknown(&compiler->workspace, term->location, "include", nearest);
}

static void compile_include(struct compiler *compiler, struct term *term, unsigned depth)
{
	if (!within_limit(compiler, term, &compiler->includes, INCLUDE_LIMIT, "includes"))
		return;
	/* A shipped include has only other shipped ones below it. */
	if (depth > DEPTH_LIMIT &&
	    !(term->kind == TERM_SHIPPED && find_shipped(workspace_format(&compiler->workspace, "<%s>", term->text)))) {
		limit_at(&compiler->workspace, term->location, "includes nest more than %d deep", DEPTH_LIMIT);
		return;
	}
	if (term->kind == TERM_SHIPPED) {
		include_by_name(compiler, term, depth + 1);
		return;
	}

	const char *name = value_string(compiler, term), *from = term->location.source->name;
	const char *slash = strrchr(from, '/');
	if (!name || compiler->workspace.muted)
		return;
	if (name[0] != '/' && slash)
		name = workspace_format(&compiler->workspace, "%.*s/%s", (int)(slash - from), from, name);
	compile_file(compiler, name, term, depth + 1);
}

static void count_terms(struct compiler *compiler, const struct term *term)
{
	for (; term && !compiler->workspace.halted; term = term->next) {
		if (term->kind == TERM_STRING || term->kind == TERM_VARIABLE)
			within_limit(compiler, term, &compiler->patterns, PATTERN_LIMIT, "patterns");
		else if (term_is_named(term) && term->text[0] == '@' && !term->children)
			within_limit(compiler, term, &compiler->groups, GROUP_LIMIT, "groups");
		count_terms(compiler, term->children);
	}
}

void compile_statements(struct compiler *compiler, struct statement *statements, unsigned depth)
{
	/*
	 * Counting is quick and compiling is not, so the limits are checked for the whole file before any of it is
	 * compiled.
	 */
	for (const struct statement *statement = statements; statement; statement = statement->next) {
		count_terms(compiler, statement->subjects);
		count_terms(compiler, statement->exceptions);
		count_terms(compiler, statement->conditions);
		if (statement->kind == STATEMENT_PRIVATE)
			foresee_private(compiler, statement);
	}
	for (struct statement *statement = statements; statement && !compiler->workspace.halted;
	     statement = statement->next) {
		switch (statement->kind) {
		case STATEMENT_RULE:
			imply_lookups(compiler, statement);
			compile_rule(compiler, statement);
			break;
		case STATEMENT_INCLUDE:
			compiler->open_includes++;
			compile_include(compiler, statement->value, depth);
			compiler->open_includes--;
			break;
		case STATEMENT_EXPECT:
			compile_expectation(compiler, statement);
			break;
		default:
			compile_setting(compiler, statement, depth);
		}
		compiler->workspace.muted = false;
	}
}
