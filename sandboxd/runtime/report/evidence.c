/*
 * The copies that were judged go in first, and the supervisor takes the first part that holds an address. Then the call
 * is read and resolved once more, by a task that notes whatever else that touches.
 */
#include "sandboxd/runtime/report/evidence.h"

#include "base/raw.h"
#include "policy/core/request/resolve.h"
#include "policy/core/tables/rows.h"
#include "sandboxd/runtime/task/task.h"

#include <fcntl.h>
#include <string.h>

#define NOTED_DESCRIPTORS 16
/* A message's control data can be large, and is read piece by piece. The judged address already shows its effect. */
#define NOTED_READS 80

struct notes {
	struct packet *packet;
	unsigned read_count, descriptor_count;
	int descriptors[NOTED_DESCRIPTORS];
	bool needs_directory;
};

struct noting_task {
	struct task task;
	struct notes *notes;
};

static struct notes *notes_of(const struct task *task)
{
	return ((const struct noting_task *)task)->notes;
}

static void add_memory(struct packet *packet, uintptr_t address, const void *bytes, size_t size)
{
	if (address && size)
		packet_add(packet, PART_MEMORY, address, bytes, size);
}

static void add_string(struct packet *packet, uintptr_t address, const char *string)
{
	add_memory(packet, address, string, strlen(string) + 1);
}

static int read_memory(const struct task *task, void *to, uintptr_t from, size_t size)
{
	int error = runtime_task.read(&runtime_task, to, from, size);

	if (!error && notes_of(task)->read_count++ < NOTED_READS)
		add_memory(notes_of(task)->packet, from, to, size);
	return error;
}

static long read_string(const struct task *task, char *to, uintptr_t from, size_t size)
{
	long length = runtime_task.read_string(&runtime_task, to, from, size);

	if (length >= 0)
		add_string(notes_of(task)->packet, from, to);
	return length;
}

static int descriptor(const struct task *task, int fd)
{
	struct notes *notes = notes_of(task);
	int seen = runtime_task.descriptor(&runtime_task, fd);

	notes->needs_directory |= fd == AT_FDCWD;
	if (seen >= 0 && notes->descriptor_count < NOTED_DESCRIPTORS)
		notes->descriptors[notes->descriptor_count++] = fd;
	return seen;
}

static int program(const struct task *task)
{
	int fd = runtime_task.program(&runtime_task);

	if (fd >= 0)
		packet_lend(notes_of(task)->packet, LENT_PROGRAM, fd);
	return fd;
}

static void add_structures(struct packet *packet, const struct request *request)
{
	const uint64_t *arguments = request->arguments;
	size_t size = call_rows[request->call].struct_size;
	uintptr_t address = request->call == CALL_sendto ? arguments[4] : arguments[1];

	if (request->has_struct && size) {
		unsigned last = call_spelling(request->call)->count - 1;

		add_memory(packet, arguments[last - 1], request->words, smaller(arguments[last], size));
	} else if (request->has_struct) {
		add_memory(packet, arguments[1], &request->message, sizeof request->message);
		address = (uintptr_t)request->message.msg_name;
	}
	if (request->call != CALL_listen)
		add_memory(packet, address, &request->address.bytes, request->address.length);
}

/* The copy of argv may be shorter or longer than the program's, so the call is pointed at the copy. */
static void add_argv(struct packet *packet, const struct request *request)
{
	size_t count = 0;

	for (; request->argv[count]; count++)
		add_string(packet, (uintptr_t)request->argv[count], request->argv[count]);
	add_memory(packet, (uintptr_t)request->argv, request->argv, (count + 1) * sizeof *request->argv);
	packet_header(packet)->arguments[request->call == CALL_execveat ? 2 : 1] = (uintptr_t)request->argv;
}

static void add_copies(struct packet *packet, const struct request *request)
{
	const uint64_t *arguments = request->arguments;

	for (const struct path *path = request->paths; path < request->paths + request->path_count; path++)
		if (path->argument != NO_FIELD)
			add_string(packet, arguments[path->argument], path->given);
	if (request->empty_argument != NO_FIELD)
		add_string(packet, arguments[request->empty_argument], "");
	for (unsigned i = 0; i < request->string_count; i++)
		add_string(packet, arguments[request->strings[i].argument], request->strings[i].bytes);
	add_structures(packet, request);
	if (request->argv)
		add_argv(packet, request);
}

bool evidence_add(struct packet *packet, const struct request *request, struct request *scratch)
{
	struct notes notes = {.packet = packet};
	struct noting_task noting = {runtime_task, &notes};

	packet_header(packet)->call = request->call;
	memcpy(packet_header(packet)->arguments, request->arguments, sizeof request->arguments);
	add_copies(packet, request);

	noting.task.read = read_memory;
	noting.task.read_string = read_string;
	noting.task.descriptor = descriptor;
	noting.task.program = program;
	(void)!request_read(scratch, &noting.task, request->call, request->arguments, NEED_ALL);
	if (scratch->path_count)
		(void)!request_resolve(scratch);

	/* One closed descriptor would fail the whole request. */
	for (unsigned i = 0; i < notes.descriptor_count; i++)
		if (RAW(fcntl, notes.descriptors[i], F_GETFD) >= 0)
			packet_lend(packet, notes.descriptors[i], notes.descriptors[i]);
	return notes.needs_directory;
}
