/*
 * The ioctl requests that change a file or its file system through a descriptor that was opened only for reading, as
 * `chattr` does. Such a request also needs the verdict on opening that file for writing.
 */
#include "base/raw.h"
#include "policy/core/request/readers.h"

#include <asm/ioctl.h>

/* A request's type byte and number, which do not vary with the size of its argument. */
#define KIND(type, number) ((type) << 8 | (number))

/* The type bytes that file systems use. A request that is new among them counts as a change. */
static const uint8_t file_system_types[] = {
        'f',  /* all file systems, and ext4 */
        'X',  /* all file systems, and XFS */
        0x94, /* all file systems, and Btrfs */
        0xf5, /* F2FS */
        0xbc, /* bcachefs */
        0x97, /* Ceph */
        0xcf, /* SMB */
        'n',  /* NILFS */
        'o',  /* OCFS2 */
        'O',  /* UBIFS */
        'r',  /* FAT and NTFS */
        'v',  /* the generation number */
};

/* These only read, or need a descriptor that is open for writing, whatever their direction bits say. */
static const uint16_t harmless[] = {
        KIND('f', 11),  /* FS_IOC_FIEMAP */
        KIND('f', 20),  /* FS_IOC_GET_ENCRYPTION_PWSALT */
        KIND('f', 21),  /* FS_IOC_GET_ENCRYPTION_POLICY */
        KIND('f', 22),  /* FS_IOC_GET_ENCRYPTION_POLICY_EX */
        KIND('f', 26),  /* FS_IOC_GET_ENCRYPTION_KEY_STATUS */
        KIND('f', 134), /* FS_IOC_MEASURE_VERITY */
        KIND('f', 135), /* FS_IOC_READ_VERITY_METADATA */
        KIND('X', 40),  /* FS_IOC_RESVSP */
        KIND('X', 41),  /* FS_IOC_UNRESVSP */
        KIND('X', 42),  /* FS_IOC_RESVSP64 */
        KIND('X', 43),  /* FS_IOC_UNRESVSP64 */
        KIND('X', 56),  /* XFS_IOC_GETBMAPX */
        KIND('X', 57),  /* FS_IOC_ZERO_RANGE */
        KIND('X', 59),  /* FS_IOC_GETFSMAP */
        KIND(0x94, 9),  /* FICLONE */
        KIND(0x94, 13), /* FICLONERANGE */
        KIND(0x94, 17), /* BTRFS_IOC_TREE_SEARCH */
        KIND(0x94, 18), /* BTRFS_IOC_INO_LOOKUP */
        KIND(0x94, 20), /* BTRFS_IOC_SPACE_INFO */
        KIND(0x94, 30), /* BTRFS_IOC_DEV_INFO */
        KIND(0xf5, 1),  /* F2FS_IOC_START_ATOMIC_WRITE, and the two that end it */
        KIND(0xf5, 2),  KIND(0xf5, 5),
};

/* These change something, though their direction bits say that they read. */
static const uint16_t misdeclared[] = {
        KIND('f', 19),  /* FS_IOC_SET_ENCRYPTION_POLICY */
        KIND('X', 125), /* FS_IOC_SHUTDOWN */
};

static bool is_among(uint16_t kind, const uint16_t *kinds, size_t count)
{
	while (count--)
		if (kinds[count] == kind)
			return true;
	return false;
}

static bool changes_file(uint32_t request)
{
	uint16_t kind = KIND(_IOC_TYPE(request), _IOC_NR(request));
	bool is_for_file_system = false;

	for (size_t i = 0; i < COUNT(file_system_types); i++)
		is_for_file_system |= _IOC_TYPE(request) == file_system_types[i];
	if (_IOC_DIR(request) == _IOC_READ)
		return is_among(kind, misdeclared, COUNT(misdeclared));
	return is_for_file_system && !is_among(kind, harmless, COUNT(harmless));
}

void request_read_ioctl(struct request *request)
{
	if (!(request->needs & NEED_PATHS) || !changes_file((uint32_t)request->arguments[1]))
		return;

	/* A descriptor that is open for writing has had that verdict already. */
	long flags = RAW(fcntl, request->task->descriptor(request->task, (int)request->arguments[0]), F_GETFL);

	if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY)
		return;

	struct path *path = request_next_path(request);

	path->directory = (int)request->arguments[0];
	path->by_descriptor = true;
	path->access = ACCESS_WRITE;
	path->field = FIELD_open_path;
	request->path_count++;
	request->acts[request->act_count++] = (struct act){OP_open, .fields = {[FIELD_open_flags] = O_WRONLY}};
}
