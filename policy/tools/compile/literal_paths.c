/* Resolves a path one component at a time, from a cache of the directories that are resolved already. */
#include "policy/tools/compile/literal_paths.h"

#include "base/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define STEP_LIMIT 4096
#define BUSY_COUNT 32 /* lookups in a row, after which their directory is worth opening */

struct found {
	struct path_names names;
	bool opaque; /* nothing below it can be looked at: it is missing, or is another thing in each process */
	bool is_missing;
	bool marked; /* its symbolic links have been marked as leading to a permitted path */
};

struct search {
	struct compiler *compiler;
	bool leads;
	unsigned links, steps;
};

struct bytes join_path(struct compiler *compiler, struct bytes directory, struct bytes name)
{
	char *path = workspace_take(&compiler->workspace, directory.length + name.length + 2);

	memcpy(path, directory.start, directory.length);
	path[directory.length] = '/';
	memcpy(path + directory.length + 1, name.start, name.length);
	return (struct bytes){path, directory.length + 1 + name.length};
}

void mark_leading(struct compiler *compiler, struct bytes path)
{
	struct bytes directory = join_path(compiler, path, BYTES(""));

	trie_insert(&compiler->workspace, &compiler->index, directory.start, directory.length, true);
}

void close_busy_directory(struct compiler *compiler)
{
	if (compiler->busy.is_open)
		close(compiler->busy.fd);
	compiler->busy = (struct busy_directory){0};
}

/* A descriptor of the directory, which saves the kernel the walk from the root, or -1. */
static int busy_descriptor(struct compiler *compiler, struct bytes directory)
{
	struct busy_directory *busy = &compiler->busy;

	if (!busy->count || !bytes_equal(busy->path, directory)) {
		close_busy_directory(compiler);
		busy->path = directory;
	}
	if (++busy->count == BUSY_COUNT) {
		busy->fd = open(join_path(compiler, directory, BYTES("")).start, O_PATH | O_DIRECTORY | O_CLOEXEC);
		busy->is_open = busy->fd >= 0;
	}
	return busy->is_open ? busy->fd : -1;
}

/* Not inlined, so that its large buffer is not in every frame of the recursion. */
static __attribute__((noinline)) struct bytes read_link(struct compiler *compiler, struct bytes directory,
                                                        struct bytes link)
{
	char body[PATH_MAX];
	int at = link.length < PATH_MAX ? busy_descriptor(compiler, (struct bytes){link.start, directory.length}) : -1;
	ssize_t length = at < 0 ? readlink(link.start, body, sizeof body)
	                        : readlinkat(at, link.start + directory.length + 1, body, sizeof body);

	if (length <= 0)
		return (struct bytes){0};
	if (body[0] == '/')
		return join_path(compiler, BYTES(""), (struct bytes){body + 1, length - 1});
	return join_path(compiler, directory, (struct bytes){body, length});
}

static struct found find_directory(struct search *search, struct bytes path);

static struct found find(struct search *search, struct bytes path)
{
	if (!path.length || ++search->steps > STEP_LIMIT)
		return (struct found){{path, path}, .opaque = path.length};

	struct bytes parent = parent_directory(path),
	             name = {path.start + parent.length + 1, path.length - parent.length - 1};
	struct found directory = find_directory(search, parent);
	if (!name.length || bytes_equal(name, BYTES(".")))
		return (struct found){{directory.names.target, directory.names.target}, .opaque = directory.opaque};
	if (bytes_equal(name, BYTES("..")))
		return find_directory(search, parent_directory(directory.names.target));

	struct bytes entry = join_path(search->compiler, directory.names.target, name);
	if (directory.opaque || bytes_equal(entry, BYTES("/proc/self")) ||
	    bytes_equal(entry, BYTES("/proc/thread-self")))
		return (struct found){{entry, entry}, .opaque = true, .is_missing = directory.is_missing};

	struct bytes body = read_link(search->compiler, directory.names.target, entry);
	if (!body.start)
		return (struct found){{entry, entry}, .opaque = errno != EINVAL, .is_missing = errno == ENOENT};
	if (++search->links > LINK_LIMIT)
		return (struct found){{entry, entry}, .opaque = true};
	if (search->leads)
		mark_leading(search->compiler, entry);
	struct found target = find_directory(search, body);
	target.names.entry = entry;
	return target;
}

/* The number of a node in `directory_names` outlasts further insertions, as a pointer to its value does not. */
static uint32_t node_of(struct compiler *compiler, struct bytes path)
{
	return trie_insert(&compiler->workspace, &compiler->directory_names, path.start, path.length, false);
}

static const struct found *known_at(const struct compiler *compiler, uint32_t node)
{
	uint32_t index = ((const struct index_node *)compiler->directory_names.nodes.items)[node].value;

	return index ? (const struct found *)compiler->directories.items + index - 1 : NULL;
}

static struct found find_directory(struct search *search, struct bytes path)
{
	struct compiler *compiler = search->compiler;
	uint32_t node = node_of(compiler, path);
	const struct found *known = known_at(compiler, node);

	if (known && (known->marked || !search->leads))
		return *known;

	struct found found = find(search, path);
	found.marked = search->leads;
	if (search->links <= LINK_LIMIT && search->steps <= STEP_LIMIT) {
		*VECTOR_ADD(&compiler->workspace, &compiler->directories, struct found) = found;
		((struct index_node *)compiler->directory_names.nodes.items)[node].value = compiler->directories.count;
	}
	return found;
}

struct path_names resolve_literal(struct compiler *compiler, struct bytes path, bool is_directory, bool leads)
{
	struct search search = {.compiler = compiler, .leads = leads};

	return (is_directory ? find_directory(&search, path) : find(&search, path)).names;
}

bool directory_was_missing(struct compiler *compiler, struct bytes path)
{
	const struct found *known = known_at(compiler, node_of(compiler, path));

	return known && known->is_missing && bytes_equal(known->names.target, path);
}
