#include "sandboxd/runtime/report/landlock_notice.h"

#include "base/raw.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static bool describe(const struct pin *pin, struct statx *status)
{
	return !pin->error && RAW(statx, pin->name ? pin->directory : pin->file, "", AT_EMPTY_PATH,
	                          STATX_MODE | STATX_UID | STATX_MNT_ID, status) == 0;
}

static bool may_change_entries(const struct pin *pin)
{
	struct statx directory;

	return pin->name && describe(pin, &directory) && directory.stx_uid == RAW(geteuid) &&
	       (directory.stx_mode & (S_IWUSR | S_IXUSR)) == (S_IWUSR | S_IXUSR);
}

static bool are_on_one_mount(const struct pin *pins)
{
	struct statx from, to;

	return describe(&pins[0], &from) && describe(&pins[1], &to) && from.stx_mask & STATX_MNT_ID &&
	       from.stx_mnt_id == to.stx_mnt_id && from.stx_dev_major == to.stx_dev_major &&
	       from.stx_dev_minor == to.stx_dev_minor;
}

static bool is_unexplained(const struct request *request, const struct pin *pins, long result)
{
	switch (request->acts[0].operation) {
	case OP_mkdir:
	case OP_mknod:
	case OP_rmdir:
	case OP_symlink:
	case OP_unlink:
		return result == -EACCES && may_change_entries(pins);
	case OP_link:
	case OP_rename:
		/* overlayfs gives EXDEV for a directory. */
		return result == -EXDEV && request->paths[0].type != S_IFDIR && are_on_one_mount(pins);
	default:
		return false;
	}
}

void notice_landlock_refusal(const struct request *request, const struct pin *pins, long result)
{
	static uint32_t is_said; /* a word, since RISC-V has no atomic exchange of a byte */

	if ((result != -EACCES && result != -EXDEV) || !sandbox.settings->has_landlock ||
	    !is_unexplained(request, pins, result) || __atomic_exchange_n(&is_said, true, __ATOMIC_RELAXED))
		return;
	report_message("the policy permits this %s, but it got %s, most likely from Landlock; `detox explain` says "
	               "what the floor refuses",
	               call_spelling(request->call)->name, result == -EACCES ? "EACCES" : "EXDEV");
}
