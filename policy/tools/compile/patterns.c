/*
 * Compiles a pattern into its literal start and its tail of wildcard steps. A path gets one pattern for each name of
 * its start: as written, and with symbolic links resolved.
 */
#include "policy/tools/compile/arguments.h"
#include "policy/tools/compile/literal_paths.h"

#include <errno.h>
#include <unistd.h>

static void add_step(struct compiler *compiler, struct pattern *pattern, uint16_t step)
{
	*VECTOR_ADD(&compiler->workspace, &compiler->tails, uint16_t) = step;
	pattern->tail_length++;
}

static size_t stars_at(struct units units, size_t at)
{
	size_t end = at;

	while (end < units.count && units.items[end] == UNIT_STAR)
		end++;
	return end - at;
}

static bool is_slash(struct units units, size_t at)
{
	return at < units.count && units.items[at] == '/';
}

/* Whether a slash here starts the final wildcard of a path, which makes the pattern match the directory itself too. */
static bool ends_with_tree(struct units units, size_t at)
{
	return is_slash(units, at) && at + 1 < units.count && at + 1 + stars_at(units, at + 1) == units.count;
}

static struct pattern compile_tail(struct compiler *compiler, const struct term *term, struct units units, size_t at,
                                   bool is_path)
{
	struct pattern pattern = {.tail = compiler->tails.count};

	while (at < units.count && pattern.tail_length <= TAIL_LIMIT) {
		size_t stars = stars_at(units, at);

		if (is_path && ends_with_tree(units, at))
			add_step(compiler, &pattern, STEP_OPTION);
		/* Between two slashes, ** may also stand for no directory at all. */
		if (is_path && stars > 1 && at && is_slash(units, at - 1) && is_slash(units, at + stars) &&
		    !ends_with_tree(units, at + stars))
			add_step(compiler, &pattern, STEP_OPTION);
		if (stars)
			add_step(compiler, &pattern, stars > 1 || at + stars == units.count ? STEP_ANY : STEP_NAME);
		else
			add_step(compiler, &pattern, units.items[at]);
		at += larger(stars, 1);
	}
	if (pattern.tail_length > TAIL_LIMIT)
		ERROR(compiler, term, "a pattern may have at most %d characters from its first wildcard on",
		      TAIL_LIMIT);
	return pattern;
}

static struct bytes literal_of(struct compiler *compiler, struct units units)
{
	char *bytes = workspace_take(&compiler->workspace, units.count + 1);
	size_t length = 0;

	for (; length < units.count && units.items[length] != UNIT_STAR; length++)
		bytes[length] = units.items[length];
	return (struct bytes){bytes, length};
}

static uint32_t add_pattern(struct compiler *compiler, struct test test, enum test_kind kind, struct bytes literal)
{
	test.kind = kind;
	test.pattern.literal = add_string(compiler, literal.start, literal.length);
	test.pattern.literal_length = literal.length;
	return add_test(compiler, test);
}

uint32_t compile_pattern(struct compiler *compiler, const struct term *term, struct units units, struct test test)
{
	struct bytes literal = literal_of(compiler, units);

	test.pattern = compile_tail(compiler, term, units, literal.length, false);
	return add_pattern(compiler, test, TEST_PATTERN, literal);
}

static bool make_absolute(struct compiler *compiler, const struct term *term, struct units *units)
{
	char buffer[PATH_MAX];

	if (is_slash(*units, 0))
		return true;
	if (!compiler->working_directory) {
		if (!getcwd(buffer, sizeof buffer)) {
			ERROR(compiler, term, "this pattern is relative, and the working directory is unknown: %s",
			      strerror(errno));
			return false;
		}
		compiler->working_directory = workspace_format(&compiler->workspace, "%s/", buffer);
	}

	size_t length = strlen(compiler->working_directory);
	uint16_t *items = workspace_take(&compiler->workspace, (length + units->count) * sizeof *items);
	for (size_t i = 0; i < length; i++)
		items[i] = (uint8_t)compiler->working_directory[i];
	memcpy(items + length, units->items, units->count * sizeof *items);
	*units = (struct units){items, length + units->count};
	return true;
}

/* Drops empty components and ".", which no resolved path has. The root directory becomes the empty string. */
static bool tidy(struct compiler *compiler, const struct term *term, struct units *units)
{
	uint16_t *items = units->items;
	size_t kept = 0;
	bool wild = false;

	for (size_t start = 0, end; start < units->count; start = end) {
		for (end = start + 1; end < units->count && items[end] != '/'; end++) {
			wild |= items[end] == UNIT_STAR;
			if (!items[end]) {
				ERROR(compiler, term, "a path cannot hold a NUL");
				return false;
			}
		}
		size_t length = end - start - 1;
		if (wild && length == 2 && items[start + 1] == '.' && items[start + 2] == '.') {
			ERROR(compiler, term,
			      "'..' cannot follow a wildcard: paths are matched after they are resolved");
			return false;
		}
		if (length > 1 || (length == 1 && items[start + 1] != '.')) {
			memmove(items + kept, items + start, (end - start) * sizeof *items);
			kept += end - start;
		}
	}
	units->count = kept;
	if (kept >= PATH_MAX)
		ERROR(compiler, term, "this pattern is longer than any path can be");
	return kept < PATH_MAX;
}

static bool check_start(struct compiler *compiler, const struct term *term, struct units units)
{
	if (!units.count)
		ERROR(compiler, term, "an empty pattern matches no path");
	else if (units.items[0] == '~' && (units.count == 1 || is_slash(units, 1)))
		ERROR(compiler, term, "~ is not expanded; write ${HOME}");
	else if (units.items[0] == UNIT_STAR)
		WARN_OF_MISTAKE(
		        compiler, compiler->protects, term,
		        "this pattern is relative to the working directory; start it with /** to mean anywhere, "
		        "or with ./ to mean here");
	return units.count;
}

/* Whether the resolved literal is /proc/self/exe, or starts with /proc/self/fd. */
static bool names_process_link(struct bytes literal)
{
	struct bytes descriptors = BYTES("/proc/self/fd");

	return bytes_equal(literal, BYTES("/proc/self/exe")) ||
	       bytes_equal((struct bytes){literal.start, smaller(literal.length, descriptors.length)}, descriptors);
}

static uint32_t add_link_pattern(struct compiler *compiler, struct test test, struct bytes literal)
{
	test.operand = compiler->permits != compiler->negated;
	return add_pattern(compiler, test, TEST_LINK_PATTERN, literal);
}

static void note_term(struct compiler *compiler, uint32_t test, const struct term *term)
{
	struct vector *terms = &compiler->pattern_terms;

	if (!compiler->protects || !compiler->workspace.wants_warnings)
		return;
	vector_add(&compiler->workspace, terms, sizeof(void *), test + 1 - terms->count);
	((const struct term **)terms->items)[test] = term;
}

static void add_path_names(struct compiler *compiler, const struct term *term, struct units units, struct test test,
                           struct chain *chain)
{
	/* The literal is a path to resolve, and perhaps the start of a name within it. */
	struct bytes written = literal_of(compiler, units), name = {0};
	bool is_wild = written.length < units.count;
	size_t tail_start = written.length;
	if (is_wild) {
		written.length = (const char *)memrchr(written.start, '/', written.length) - written.start;
		if (ends_with_tree(units, written.length))
			tail_start = written.length;
		else
			name = (struct bytes){written.start + written.length + 1, tail_start - written.length - 1};
	}
	test.pattern = compile_tail(compiler, term, units, tail_start, true);

	bool leads = compiler->permits && !compiler->negated && compiler->origin == ORIGIN_POLICY;
	struct path_names resolved = resolve_literal(compiler, written, is_wild, leads);
	struct bytes names[] = {resolved.target, resolved.entry, written};
	for (size_t i = 0; i < COUNT(names); i++) {
		struct bytes literal = names[i];

		if ((i > 0 && bytes_equal(literal, names[0])) || (i > 1 && bytes_equal(literal, names[1])))
			continue;
		if (leads)
			mark_leading(compiler, literal);
		if (name.start || (!is_wild && !literal.length))
			literal = join_path(compiler, literal, name.start ? name : BYTES(""));
		chain_add(compiler, chain, add_pattern(compiler, test, TEST_PATTERN, literal));
		if (i == 0)
			note_term(compiler, chain->last, term);
		if (i == 0 && test.type == VALUE_PATH && test.field != FIELD_PROGRAM && names_process_link(literal))
			chain_add(compiler, chain, add_link_pattern(compiler, test, literal));
	}
}

static bool starts_with(struct units units, const char *start)
{
	for (size_t i = 0; start[i]; i++)
		if (i == units.count || units.items[i] != (start[i] == '*' ? UNIT_STAR : start[i]))
			return false;
	return true;
}

/*
 * A thread's /proc/PID/task/TID is judged as /proc/thread-self, so a pattern that covers it needs that name too.
 * Returns the pattern under that name, or an empty one.
 */
static struct units thread_self_alias(struct compiler *compiler, struct units units)
{
	static const char *const directories[] = {"/proc/self/task/", "/proc/*/task/", "/proc/self/"};
	static const char thread_self[] = "/proc/thread-self/";

	for (size_t i = 0; i < COUNT(directories); i++) {
		size_t at = strlen(directories[i]),
		       stars = starts_with(units, directories[i]) ? stars_at(units, at) : 0;

		if (stars == 1 && is_slash(units, at + 1) && strstr(directories[i], "task"))
			at += 2;
		else if (!stars || (stars == 1 && at + 1 < units.count))
			continue;

		struct units alias = {NULL, strlen(thread_self) + units.count - at};

		alias.items = workspace_take(&compiler->workspace, alias.count * sizeof *alias.items);
		for (size_t j = 0; j < alias.count; j++)
			alias.items[j] =
			        j < strlen(thread_self) ? thread_self[j] : units.items[at + j - strlen(thread_self)];
		return alias;
	}
	return (struct units){0};
}

struct chain compile_path(struct compiler *compiler, const struct term *term, struct units units, struct test test)
{
	struct chain chain = {0};

	if (!check_start(compiler, term, units) || !make_absolute(compiler, term, &units) ||
	    !tidy(compiler, term, &units))
		return chain;
	add_path_names(compiler, term, units, test, &chain);
	units = thread_self_alias(compiler, units);
	if (units.count)
		add_path_names(compiler, term, units, test, &chain);
	return chain;
}
