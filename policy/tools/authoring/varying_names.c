/* Finds the parts of a name that will differ in the next run: PIDs, random letters, hashes, dates and UUIDs. */
#include "policy/describe/call.h"
#include "policy/tools/authoring/draft_steps.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#define FIRST_EPHEMERAL_PORT 32768 /* Linux's default range */
#define LAST_EPHEMERAL_PORT 60999
#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define LONG_NUMBER 6 /* digits: a time, an address or a random number */
#define LONG_HASH 16
#define SHORTEST_RANDOM_WORD 6
#define LONGEST_RANDOM_WORD 12
#define MKTEMP_LENGTH 10
#define AUTOBIND_LENGTH 5

/* What draft->made says of a name that the program created. The low byte is the length of the name's random part. */
enum {
	MADE_FILE = 1 << 8,
	MADE_TREE = 1 << 9,     /* a directory: all below it is the program's */
	MADE_EXACTLY = 1 << 10, /* the random part is known to end where the suffix starts */
	MADE_STAGED = 1 << 11,  /* it was made under this name, and then given its final one */
	SUFFIX_SHIFT = 16,      /* of the suffix's length */
};

static uint32_t *made_at(struct draft *draft, const char *path, size_t length)
{
	return trie_value(&draft->workspace, &draft->made, path, length);
}

static uint32_t *template_of(struct draft *draft, uint32_t pid)
{
	return trie_value(&draft->workspace, &draft->templates, (const char *)&pid, sizeof pid);
}

/* The arguments of mktemp(1) say which part of its name is random. */
static uint32_t read_template(const char *const *argv)
{
	size_t random = MKTEMP_LENGTH, suffix = 0;

	for (; *argv; argv++) {
		const char *name = strrchr(*argv, '/') ?: *argv, *last = strrchr(name, 'X');

		if (starts_with(*argv, "--suffix")) {
			suffix += strlen(strchr(*argv, '=') ? strchr(*argv, '=') + 1 : argv[1] ?: "");
		} else if (**argv != '-' && last && last - name >= 2 && starts_with(last - 2, "XXX")) {
			for (random = 1; last - random >= name && *(last - random) == 'X';)
				random++;
			suffix += strlen(last + 1);
		}
	}
	return smaller(random, NAME_MAX) | MADE_EXACTLY | smaller(suffix, NAME_MAX) << SUFFIX_SHIFT;
}

/*
 * The length of the name's random part, or 0. mkstemp() and the like create a private file, which lies in a temporary
 * directory or is gone by the end of the run.
 */
static unsigned random_length(const struct resolved_call *call, const struct act *act, const char *path)
{
	static const char *const temporary[] = {"/tmp", "/var/tmp", "/dev/shm", NULL};
	const char *name = strrchr(path, '/') + 1, *chosen = getenv("TMPDIR");
	bool is_exclusive = act->operation == OP_open && act->fields[FIELD_open_flags] & O_EXCL;
	bool is_private = (is_exclusive && act->fields[FIELD_open_mode] == 0600) ||
	                  (act->operation == OP_mkdir && act->fields[FIELD_mkdir_mode] == 0700);
	char directory[PATH_MAX];

	snprintf(directory, sizeof directory, "%.*s", (int)(name - 1 - path), path);
	/* `ln -f` makes its link under such a name first, and sem_open() links a semaphore into place. */
	if ((act->operation == OP_link || act->operation == OP_symlink) && lstat(path, &(struct stat){0}) < 0)
		return fnmatch("Cu??????", name, 0) == 0 || starts_with(path, "/dev/shm/sem.") ? 6 : 0;
	if (!is_private && !(is_exclusive && starts_with(name, "tmp")))
		return 0;
	if (!matches_any(directory, temporary) && !(chosen && strcmp(chosen, directory) == 0) && !strstr(name, "tmp") &&
	    lstat(path, &(struct stat){0}) == 0)
		return 0;
	if (strstr(call->program, "python"))
		return 8;
	return strstr(call->program, "mktemp") || strstr(call->program, "perl") ? MKTEMP_LENGTH : 6;
}

static bool makes_name(const struct request *request, const struct path *path)
{
	switch (request->acts[0].operation) {
	case OP_open:
		return request->acts[0].fields[FIELD_open_flags] & O_CREAT;
	case OP_link:
	case OP_rename:
		return path == &request->paths[1];
	case OP_mkdir:
	case OP_mknod:
	case OP_symlink:
	case OP_bind:
		return true;
	default:
		return false;
	}
}

/* Git and many caches keep a file under its hash, as STORE/ab/cdef... */
static void observe_store(struct draft *draft, const char *path)
{
	const char *name = strrchr(path, '/') + 1;

	if (name - path > 4 && name[-4] == '/' && strspn(name - 3, HEX_DIGITS) == 2 &&
	    strspn(name, HEX_DIGITS) >= LONG_HASH)
		*made_at(draft, path, name - 4 - path) |= MADE_TREE;
}

static void observe_path(struct draft *draft, const struct log_record *record, const struct request *request,
                         const struct path *path)
{
	const struct act *act = &request->acts[0];

	observe_store(draft, path->resolved);
	if (!makes_name(request, path) &&
	    (path->state == PATH_MISSING || act->operation == OP_rmdir || act->operation == OP_rename))
		*trie_value(&draft->workspace, &draft->replaced, path->resolved, path->length) = true;
	if (act->operation == OP_getdents)
		*trie_value(&draft->workspace, &draft->listed, path->resolved, path->length) = 1;
	if (path->state != PATH_MISSING || !makes_name(request, path))
		return;

	bool is_directory =
	        act->operation == OP_mkdir || (act->operation == OP_rename && S_ISDIR(request->paths[0].type));
	uint32_t template = fnmatch("*/mktemp", record->call.program, 0) == 0 ? *template_of(draft, record->pid) : 0;
	uint32_t known = (is_directory ? MADE_TREE : MADE_FILE) |
	                 (template ?: random_length(&record->call, act, path->resolved));
	uint32_t *made = made_at(draft, path->resolved, path->length);
	*made = *made ?: known;
}

static bool is_word_byte(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_';
}

/*
 * Whether a word of a name may be random. With `is_likely`, the name also holds the final name or "tmp", and any long
 * word counts but the usual ones. Otherwise the word needs a digit or a capital after its first letter.
 */
static bool may_be_random(const char *word, size_t length, bool is_likely)
{
	static const char *const usual[] = {"backup", "partial", "staging", "pending", "download", "incomplete", NULL};
	char copy[NAME_MAX + 1];

	snprintf(copy, sizeof copy, "%.*s", (int)length, word);
	return length >= SHORTEST_RANDOM_WORD &&
	       (is_likely ? !matches_any(copy, usual) : strpbrk(copy + 1, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != NULL);
}

/* Many programs fill a file or a directory under a random name, whatever its mode, and then rename it into place. */
static void observe_staging(struct draft *draft, const struct path *staged, const struct path *final)
{
	const char *name = strrchr(staged->resolved, '/') + 1, *final_name = strrchr(final->resolved, '/') + 1;
	const char *kept = *final_name ? strstr(name, final_name) : NULL;
	uint32_t *made = made_at(draft, staged->resolved, staged->length);
	char rest[NAME_MAX + 1];

	if (!*made || *made & UINT8_MAX || strlen(name) > NAME_MAX)
		return;
	memcpy(rest, name, strlen(name) + 1);
	/* A short final name may be among the random letters by chance. */
	if (kept && (kept == name || !is_word_byte(kept[-1])))
		memset(rest + (kept - name), '/', strlen(final_name));
	for (size_t end = strlen(rest), start; end; end = start ? start - 1 : 0) {
		for (start = end; start && is_word_byte(rest[start - 1]);)
			start--;
		if (starts_with(rest + start, "tmp") && end - start >= strlen("tmp") + SHORTEST_RANDOM_WORD)
			start += strlen("tmp");
		if (may_be_random(rest + start, end - start, kept || strstr(name, "tmp"))) {
			*made |= MADE_STAGED | MADE_EXACTLY | (end - start) | (strlen(rest) - end) << SUFFIX_SHIFT;
			return;
		}
	}
}

static void observe_pid(struct draft *draft, uint32_t pid)
{
	char digits[16];

	*trie_value(&draft->workspace, &draft->pids, digits, snprintf(digits, sizeof digits, "%u", pid)) = 1;
}

void observe(struct draft *draft, const struct log_record *record, const struct request *request)
{
	enum operation_id operation = request->acts[0].operation;

	observe_pid(draft, record->pid);
	observe_pid(draft, record->tid);
	for (unsigned i = 0; i < request->path_count; i++)
		if (request->paths[i].resolved[0] == '/')
			observe_path(draft, record, request, &request->paths[i]);
	if ((operation == OP_rename || operation == OP_link) && request->path_count == 2 &&
	    request->paths[0].resolved[0] == '/' && request->paths[1].resolved[0] == '/')
		observe_staging(draft, &request->paths[0], &request->paths[1]);
	if (operation == OP_execve && request->argv && *request->argv)
		*template_of(draft, record->pid) = read_template(request->argv + 1);
	draft->binds_nameless |= operation == OP_bind && request->address.length == sizeof(sa_family_t);
	draft->changes_user |= operation == OP_setuid || operation == OP_setreuid || operation == OP_setresuid;
	if ((operation == OP_bind || operation == OP_listen) && address_is_inet(&request->address)) {
		unsigned port = address_port(&request->address);

		draft->binds = true;
		draft->bound_ports[port / 8] |= 1U << port % 8;
	}
}

size_t listed_directory(struct draft *draft, const struct request *request)
{
	enum operation_id operation = request->acts[0].operation;
	const struct path *path = request->paths;

	if (request->path_count != 1 || path->resolved[0] != '/' ||
	    !(operation == OP_stat ? !path->follow : operation == OP_getxattr || operation == OP_listxattr))
		return 0;

	size_t length = strrchr(path->resolved, '/') - path->resolved;
	return *trie_value(&draft->workspace, &draft->listed, path->resolved, length) ? length : 0;
}

static bool has_bound(const struct draft *draft, unsigned port)
{
	return draft->bound_ports[port / 8] >> port % 8 & 1;
}

/*
 * Whether the kernel chose the port: it is ephemeral, and the program either bound port 0, or is a server that answers
 * a client there. The port that a client connects to is kept as it is.
 */
bool port_varies(const struct draft *draft, unsigned port)
{
	return port >= FIRST_EPHEMERAL_PORT && port <= LAST_EPHEMERAL_PORT &&
	       (has_bound(draft, 0) || (draft->binds && !has_bound(draft, port)));
}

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
