/* Finds the parts of a name that will differ in the next run: PIDs, random letters, hashes, dates and UUIDs. */
#include "policy/tools/authoring/observations.h"

#define LONG_NUMBER 6 /* digits: a time, an address or a random number */
#define LONGEST_RANDOM_WORD 12
#define AUTOBIND_LENGTH 5

static void open_up(struct shape *shape, size_t start, size_t length)
{
	memset(shape->open + start, true, length);
}

/* Marks the end of the last word that is long enough as varying. A short word after a separator varies as a whole. */
static void open_random_part(struct shape *shape, size_t name, size_t end, size_t random)
{
	for (size_t start; end > name; end = start > name ? start - 1 : name) {
		for (start = end; start > name && is_word_byte(shape->path[start - 1]);)
			start--;

		size_t length = end - start;
		bool stands_alone = start > name + 1 && length <= LONGEST_RANDOM_WORD;
		if (length >= (stands_alone ? smaller(random, LONG_NUMBER) : random)) {
			open_up(shape, stands_alone ? start : end - random, stands_alone ? length : random);
			return;
		}
	}
}

/*
 * The length of `form` if the text starts with that form, or 0. In a form, 9 is a digit, f a hexadecimal digit and ? a
 * separator.
 */
static size_t form_length(const char *text, const char *form)
{
	for (size_t i = 0; form[i]; i++) {
		const char *set = form[i] == '9' ? DIGITS : form[i] == 'f' ? HEX_DIGITS : "-_.:T";

		if (!text[i] || !strchr(set, text[i]))
			return 0;
	}
	return strlen(form);
}

/* A UUID, or a date and perhaps its time. */
static size_t stamp_length(const char *text)
{
	size_t length = form_length(text, "9999?99?99");

	while (length && form_length(text + length, "?99"))
		length += 1 + strspn(text + length + 1, DIGITS);
	return form_length(text, "ffffffff?ffff?ffff?ffff?ffffffffffff") ?: length;
}

static void open_numbers(struct draft *draft, struct shape *shape, size_t at, size_t end)
{
	while (at < end) {
		size_t hash = strspn(shape->path + at, HEX_DIGITS), digits = strspn(shape->path + at, DIGITS);
		size_t whole = stamp_length(shape->path + at) ?: hash >= LONG_HASH ? hash : 0;

		if (whole)
			open_up(shape, at, whole);
		else if (digits >= LONG_NUMBER ||
		         (digits > 1 && *trie_value(&draft->workspace, &draft->pids, shape->path + at, digits)))
			open_up(shape, at, digits);
		at += whole ?: larger(digits, 1);
	}
}

bool has_number(struct draft *draft, const char *path)
{
	struct shape shape = {.path = path, .length = strlen(path)};

	open_numbers(draft, &shape, strrchr(path, '/') + 1 - path, shape.length);
	return memchr(shape.open, true, shape.length);
}

static bool is_numbered_by_kernel(const char *path, size_t name, size_t end)
{
	bool in_proc = starts_with(path, "/proc/") && !starts_with(path, "/proc/sys/");

	return (in_proc || starts_with(path, "/dev/pts/")) && end > name && strspn(path + name, DIGITS) == end - name;
}

void shape_of(struct draft *draft, const char *path, struct shape *shape)
{
	*shape = (struct shape){.path = path, .length = strlen(path)};
	for (size_t name = 1, end; name < shape->length; name = end + 1) {
		end = name + strcspn(path + name, "/");
		uint32_t made = *made_at(draft, path, end);

		if (is_numbered_by_kernel(path, name, end))
			open_up(shape, name, end - name);
		if (!made || is_shared_directory(workspace_copy(&draft->workspace, path, end)))
			continue;
		size_t random = made & UINT8_MAX, suffix = made >> SUFFIX_SHIFT;
		if (made & MADE_EXACTLY && random + suffix <= end - name)
			open_up(shape, end - suffix - random, random);
		else if (random)
			open_random_part(shape, name, end, random);
		open_numbers(draft, shape, name, end);

		uint32_t pid = *trie_value(&draft->workspace, &draft->pid_parts, path, end);

		open_up(shape, name + PID_PART_OFFSET(pid), PID_PART_LENGTH(pid));
		shape->varies_in_length |= pid != 0;
		shape->is_staged |= (made & MADE_STAGED) != 0;
		if (made & MADE_TREE) {
			shape->length = end;
			shape->is_tree = true;
		}
	}
}

const char *abstract_pattern(struct draft *draft, const char *name, size_t length)
{
	if (memchr(name, '\0', length))
		return literal_pattern(&draft->workspace, "@", name, length);

	struct shape shape = {.path = workspace_format(&draft->workspace, "@%.*s", (int)length, name),
	                      .length = length + 1};
	if (draft->binds_nameless && length == AUTOBIND_LENGTH && strspn(shape.path + 1, HEX_DIGITS) == length)
		return "re\"^@[0-9a-f]{5}$\"";
	open_numbers(draft, &shape, 1, shape.length);
	return shape_pattern(&draft->workspace, &shape, shape.open[1]);
}
