/*
 * The ioctl requests that change a file or its file system through a descriptor that was opened only for reading, as
 * `chattr` does. Such a request also needs the verdict on opening that file for writing.
 */
#include "policy/core/request/ioctl.h"

#include "base/raw.h"
#include "policy/core/request/readers.h"

#define KIND(type, number) ((type) << 8 | (number))

/* The type bytes that file systems use. A request that is new among them counts as a change. */
static const uint16_t file_system_types[] = {
        KIND('f', 0),  /* all file systems, and ext4 */
        KIND('X', 0),  /* all file systems, and XFS */
        KIND(0x94, 0), /* all file systems, and Btrfs */
        KIND(0xf5, 0), /* F2FS */
        KIND(0xbc, 0), /* bcachefs */
        KIND(0x97, 0), /* Ceph */
        KIND(0xcf, 0), /* SMB */
        KIND('n', 0),  /* NILFS */
        KIND('o', 0),  /* OCFS2 */
        KIND('O', 0),  /* UBIFS */
        KIND('r', 0),  /* FAT and NTFS */
        KIND('v', 0),  /* the generation number */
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

struct ioctl_kinds ioctl_file_system_types(void)
{
	return (struct ioctl_kinds){file_system_types, COUNT(file_system_types), KIND(0xff, 0)};
}

struct ioctl_kinds ioctl_harmless(void)
{
	return (struct ioctl_kinds){harmless, COUNT(harmless), IOCTL_KIND_MASK};
}

struct ioctl_kinds ioctl_misdeclared(void)
{
	return (struct ioctl_kinds){misdeclared, COUNT(misdeclared), IOCTL_KIND_MASK};
}

static bool is_among(uint32_t request, struct ioctl_kinds list)
{
	while (list.count--)
		if (list.kinds[list.count] == (request & list.mask))
			return true;
	return false;
}

bool ioctl_changes_file(uint32_t request)
{
	if (_IOC_DIR(request) == _IOC_READ)
		return is_among(request, ioctl_misdeclared());
	return is_among(request, ioctl_file_system_types()) && !is_among(request, ioctl_harmless());
}

void request_read_ioctl(struct request *request)
{
	if (!(request->needs & NEED_PATHS) || !ioctl_changes_file((uint32_t)request->arguments[1]))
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
