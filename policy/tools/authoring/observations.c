/* Notes what each call shows of the run: its PIDs, the names that it creates and how, and the ports that it binds. */
#include "policy/tools/authoring/observations.h"

#include "policy/describe/call.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/sched.h>
#include <stdlib.h>
#include <sys/stat.h>

#define FIRST_EPHEMERAL_PORT 32768 /* Linux's default range */
#define LAST_EPHEMERAL_PORT 60999
#define SHORTEST_RANDOM_WORD 6
#define SHORTEST_UNKNOWN_WORD 4
#define SEARCH_LIMIT 64 /* names whose words are searched for in the run's files */
#define MKTEMP_LENGTH 10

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

static size_t spell(char *digits, uint32_t number, unsigned base)
{
	size_t length = number >= base ? spell(digits, number / base, base) : 0;

	digits[length] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % base];
	digits[length + 1] = '\0';
	return length + 1;
}

/* Decimal PIDs are found later, since the name may hold that of any process. */
static void observe_pid_part(struct draft *draft, const struct log_record *record, const char *path)
{
	static const uint8_t bases[] = {16, 36, 32, 8, 2};
	const uint32_t pids[] = {record->pid, record->tid, record->parent};
	const char *name = strrchr(path, '/') + 1;
	char digits[40];

	for (size_t i = 0; i < COUNT(bases) * COUNT(pids); i++) {
		size_t length = spell(digits, pids[i % COUNT(pids)], bases[i / COUNT(pids)]);
		const char *start = length >= 2 ? strcasestr(name, digits) : NULL, *end = start ? start + length : NULL;

		while (start && start > name && start[-1] == '0')
			start--;
		/* A short one must stand alone, or it may be a part of a word by chance. */
		if (!start || (length < 4 && ((start > name && isalnum((uint8_t)start[-1])) || isalnum((uint8_t)*end))))
			continue;
		*trie_value(&draft->workspace, &draft->pid_parts, path, strlen(path)) =
		        (start - name) << 8 | (end - start);
		return;
	}
}

static void observe_use(struct draft *draft, const struct request *request, const struct path *path)
{
	uint32_t *use = trie_value(&draft->workspace, &draft->used, path->resolved, path->length);
	unsigned access = path->access & ACCESS_LOOKUP ? 0 : path->access;

	if (!*use && access && !(access & ACCESS_WRITE) && path->state == PATH_EXISTS &&
	    request->acts[0].operation != OP_getdents)
		*VECTOR_ADD(&draft->workspace, &draft->texts, const char *) =
		        workspace_copy(&draft->workspace, path->resolved, path->length);
	*use |= access;
}

static void observe_path(struct draft *draft, const struct log_record *record, const struct request *request,
                         const struct path *path)
{
	const struct act *act = &request->acts[0];

	observe_store(draft, path->resolved);
	observe_use(draft, request, path);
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
	if (*made)
		return;
	*made = known;
	observe_pid_part(draft, record, path->resolved);
	if (is_directory || act->operation != OP_open || act->fields[FIELD_open_flags] & O_EXCL)
		*made |= MADE_ANEW;
	*VECTOR_ADD(&draft->workspace, &draft->made_names, const char *) =
	        workspace_copy(&draft->workspace, path->resolved, path->length);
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
	*made |= MADE_ANEW | MADE_AND_MOVED;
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

/* The last word of the name that does not come from anywhere, as an entry of draft->made says it; or 0. */
static uint32_t random_word(struct draft *draft, const char *name)
{
	for (size_t end = strlen(name), start; end; end = start ? start - 1 : 0) {
		for (start = end; start && is_word_byte(name[start - 1]);)
			start--;

		size_t length = end - start;
		size_t fixed = length >= SHORTEST_UNKNOWN_WORD ? fixed_length(draft, name + start, length) : length;

		if (fixed < length)
			return MADE_EXACTLY | (length - fixed) | (strlen(name) - end) << SUFFIX_SHIFT;
	}
	return 0;
}

/*
 * A name that is made anew, and is gone by the end of the run, may be a different one each time. If all its words are
 * known, it is not, however much it has looked like a temporary file.
 */
void observe_transient_names(struct draft *draft)
{
	unsigned searches = 0;

	for (uint32_t i = 0; i < draft->made_names.count && searches < SEARCH_LIMIT; i++) {
		const char *path = ((const char **)draft->made_names.items)[i], *name = strrchr(path, '/') + 1;
		uint32_t made = *made_at(draft, path, strlen(path));

		if (!(made & MADE_ANEW) || (made & MADE_EXACTLY && !(made & MADE_STAGED)) || strlen(name) > NAME_MAX ||
		    *trie_value(&draft->workspace, &draft->pid_parts, path, strlen(path)) || has_number(draft, path) ||
		    lstat(path, &(struct stat){0}) == 0 ||
		    was_made(draft, workspace_copy(&draft->workspace, path, name - 1 - path)))
			continue;
		searches++;

		uint32_t random = random_word(draft, name);

		if (!random)
			made &= MADE_FILE | MADE_TREE;
		else if (!(made & UINT8_MAX))
			made |= random | (made & MADE_AND_MOVED ? MADE_STAGED : 0);
		*made_at(draft, path, strlen(path)) = made;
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

	observe_service(draft, record, request);
	/* The C library tries unix sockets and netlink in any program, and a thread is no process. */
	draft->has_used[operation] |=
	        operation == OP_clone     ? !(request->acts[0].fields[FIELD_clone_flags] & CLONE_THREAD)
	        : operation == OP_connect ? address_is_inet(&request->address) ||
	                                            (request->path_count && request->paths[0].state == PATH_EXISTS)
	                                  : true;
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
bool port_varies(const struct draft *draft, unsigned port, bool may_be_reply)
{
	return port >= FIRST_EPHEMERAL_PORT && port <= LAST_EPHEMERAL_PORT &&
	       (has_bound(draft, 0) || (may_be_reply && draft->binds && !has_bound(draft, port)));
}
