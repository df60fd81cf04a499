#include "sandboxd/runtime/task/remote.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/channel/channel.h"
#include "sandboxd/runtime/channel/testimony.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/task/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* After a chroot the runtime keeps nothing outside the new root, and so cannot tell a file's name from there. */
long remote_name(const struct task *task UNUSED, int fd, char *name)
{
	_Alignas(16) char memory[SMALL_PACKET_SIZE];
	struct packet packet;
	const char *root;

	if (!sandbox.settings->is_supervised || (descriptor(DESCRIPTOR_PROC) >= 0 && !root_name(&root)))
		return -ENOSYS;
	if (fd != AT_FDCWD && RAW(fcntl, fd, F_GETFD) < 0)
		return -EBADF;
	packet_start(&packet, memory, sizeof memory, REQUEST_NAME);
	if (fd != AT_FDCWD)
		packet_lend(&packet, LENT_SUBJECT, fd);

	int error = channel_ask(&packet, fd == AT_FDCWD ? CHANNEL_LENDS_DIRECTORY : 0);
	const char *answer = error ? NULL : packet_string(&packet, PART_ARGUMENT, 0);

	if (!answer)
		return error == -EPIPE ? -EACCES : error ?: channel_result(&packet);
	memcpy(name, answer, strlen(answer) + 1);
	return (long)strlen(answer);
}

static bool is_running_program(int pin)
{
	struct stat pinned, running;

	return status_at(pin, "", &pinned) == 0 && status_at(descriptor(DESCRIPTOR_PROGRAM), "", &running) == 0 &&
	       same_file(&pinned, &running);
}

/* The supervisor opens a file that may be executed, so it needs what the exec was judged on. */
static void add_exec(struct packet *packet)
{
	const struct testimony *said = testimony();

	packet_header(packet)->flags |= FLAG_EXECUTES | (said && said->in_loader ? FLAG_IN_LOADER : 0);
	for (unsigned i = 0; said && said->argv && i < PIECE_ARGV_LIMIT && said->argv[i]; i++) {
		size_t size = strlen(said->argv[i]) + 1;

		if (packet->bytes.used + size > PACKET_DATA_SIZE)
			break;
		packet_add(packet, PART_ARGUMENT, PIECE_ARGV + i, said->argv[i], size);
	}
}

int remote_code(const struct task *task UNUSED, int pin, bool executes)
{
	_Alignas(16) char memory[SMALL_PACKET_SIZE];
	struct packet packet;

	if (!sandbox.settings->is_supervised)
		return -EACCES;
	/* A symbol may be wanted while a record is being put together in the large buffer. */
	if (!executes)
		packet_start(&packet, memory, sizeof memory, REQUEST_REOPEN);
	else if (!channel_begin(&packet, REQUEST_REOPEN))
		return -ENOMEM;
	if (executes)
		add_exec(&packet);
	testimony_add(&packet, executes);
	packet_lend(&packet, LENT_SUBJECT, pin);

	int error = channel_ask(&packet, CHANNEL_CLOSE_ON_EXEC);
	bool is_refused = error ? error == -EPIPE : packet_header(&packet)->kind == REPLY_NOT_MADE;

	/* The launched program can always be read, and a rule may permit it by no other name than /proc/self/exe. */
	if (is_refused && is_running_program(pin))
		return (int)RAW(fcntl, descriptor(DESCRIPTOR_PROGRAM), F_DUPFD_CLOEXEC, 0);
	return is_refused ? -EACCES : error ?: (int)channel_result(&packet);
}
