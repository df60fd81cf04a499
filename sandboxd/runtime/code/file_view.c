#include "sandboxd/runtime/code/file_view.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/task/task.h"

#include <errno.h>
#include <fcntl.h>

bool view_open(struct elf_file *file, int fd, size_t size)
{
	void *bytes = memory_map_file(fd, size);

	if (bytes && elf_open(file, bytes, size) == 0)
		return true;
	memory_unmap(bytes, size);
	*file = (struct elf_file){0};
	return false;
}

bool view_open_headers(struct elf_file *file, int fd, size_t size, uint8_t head[VIEW_HEAD_SIZE])
{
	long length = RAW(pread64, fd, head, VIEW_HEAD_SIZE, 0);

	if (length <= 0 || elf_open(file, head, length) < 0)
		return view_open(file, fd, size);
	file->bytes = NULL;
	file->size = 0;
	return true;
}

bool view_complete(struct elf_file *file, int fd, size_t size)
{
	if (!file->bytes) {
		file->bytes = memory_map_file(fd, size);
		file->size = file->bytes ? size : 0;
	}
	return file->bytes;
}

void view_drop(struct loaded *loaded)
{
	if (loaded->inode)
		memory_unmap((void *)loaded->file.bytes, loaded->file.size);
	loaded->file = (struct elf_file){0};
}

static int open_code(const char *path)
{
	int fd = (int)RAW(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd != -EACCES)
		return fd;

	CLEANUP(raw_close) int pin = open_pin(&runtime_task, AT_FDCWD, path, 0, 0);

	return pin < 0 ? pin : runtime_task.ask_for_code(&runtime_task, pin, false);
}

const struct elf_file *object_file(struct object *object)
{
	struct loaded *loaded = (struct loaded *)object;
	struct stat status;

	if (loaded->file.bytes)
		return &loaded->file;
	/*
	 * Closing this descriptor drops any POSIX locks that the program holds on the file. That is accepted, since it
	 * affects only a file that is mapped as code, and only when a symbol in it must be named.
	 */
	CLEANUP(raw_close) int fd = open_code(object->path);

	if (fd < 0 || RAW(fstat, fd, &status) < 0 || status.st_dev != loaded->device || status.st_ino != loaded->inode)
		return NULL;
	return view_open(&loaded->file, fd, (size_t)status.st_size) ? &loaded->file : NULL;
}
