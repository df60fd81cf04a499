#include "policy/core/tables/forms.h"

#include <linux/fanotify.h>
#include <linux/fcntl.h>
#include <linux/inotify.h>
#include <linux/mount.h>

/* A magic link is always followed. It leads to the pinned file and no further, even if that is a link itself. */
#define EMPTY(index) .flags = (index), .set = AT_EMPTY_PATH
#define FOLLOW(index) .flags = (index), .set = AT_SYMLINK_FOLLOW
#define WITHOUT(index, flag) .flags = (index), .clear = (flag)
#define FOLLOWING(index) WITHOUT(index, AT_SYMLINK_NOFOLLOW)

const struct form form_of_bind_mount = {CALL_mount, STYLE_LINK, .arguments = {NAME2, NAME, A2, A3, A4}};

const struct form forms_of_old_access[2] = {
        {CALL_faccessat, STYLE_LINK_AT, .arguments = {DIRECTORY, NAME, A1}},
        {CALL_faccessat, STYLE_LINK_AT, .arguments = {DIRECTORY, NAME, A2}},
};

/* clang-format off */
#define ROW(name, as, how, ...) [CALL_##name] = {.call = CALL_##as, .style = STYLE_##how, .arguments = __VA_ARGS__}

const struct form forms[CALL_COUNT] = {
	ROW(open,              openat2,           OPEN,    {0}, .opens = true),
	ROW(openat,            openat2,           OPEN,    {0}, .opens = true),
	ROW(openat2,           openat2,           OPEN,    {0}, .opens = true),
	ROW(creat,             openat2,           OPEN,    {0}, .opens = true),
	ROW(execve,            execveat,          EXEC,    {0}),
	ROW(execveat,          execveat,          EXEC,    {0}),

	ROW(stat,              newfstatat,        EMPTY,   {DIRECTORY, NAME, A1}, EMPTY(3)),
	ROW(lstat,             newfstatat,        EMPTY,   {DIRECTORY, NAME, A1}, EMPTY(3)),
	ROW(newfstatat,        newfstatat,        EMPTY,   {DIRECTORY, NAME, A2, A3}, EMPTY(3)),
	ROW(statx,             statx,             EMPTY,   {DIRECTORY, NAME, A2, A3, A4}, EMPTY(2)),
	ROW(statfs,            fstatfs,           EMPTY,   {DIRECTORY, A1}),
	ROW(access,            faccessat2,        EMPTY,   {DIRECTORY, NAME, A1}, EMPTY(3)),
	ROW(faccessat,         faccessat2,        EMPTY,   {DIRECTORY, NAME, A2}, EMPTY(3)),
	ROW(faccessat2,        faccessat2,        EMPTY,   {DIRECTORY, NAME, A2, A3}, EMPTY(3)),
	ROW(readlink,          readlinkat,        EMPTY,   {DIRECTORY, NAME, A1, A2}),
	ROW(readlinkat,        readlinkat,        EMPTY,   {DIRECTORY, NAME, A2, A3}),
	ROW(chdir,             fchdir,            EMPTY,   {DIRECTORY}),
	ROW(chroot,            chroot,            LINK,    {NAME}),

	ROW(mkdir,             mkdirat,           ENTRY,   {DIRECTORY, NAME, A1}),
	ROW(mkdirat,           mkdirat,           ENTRY,   {DIRECTORY, NAME, A2}),
	ROW(mknod,             mknodat,           ENTRY,   {DIRECTORY, NAME, A1, A2}),
	ROW(mknodat,           mknodat,           ENTRY,   {DIRECTORY, NAME, A2, A3}),
	ROW(unlink,            unlinkat,          ENTRY,   {DIRECTORY, NAME}),
	ROW(rmdir,             unlinkat,          ENTRY,   {DIRECTORY, NAME}, .flags = 2, .set = AT_REMOVEDIR),
	ROW(unlinkat,          unlinkat,          ENTRY,   {DIRECTORY, NAME, A2}),
	ROW(rename,            renameat,          ENTRY,   {DIRECTORY, NAME, DIRECTORY2, NAME2}),
	ROW(renameat,          renameat,          ENTRY,   {DIRECTORY, NAME, DIRECTORY2, NAME2}),
	ROW(renameat2,         renameat2,         ENTRY,   {DIRECTORY, NAME, DIRECTORY2, NAME2, A4}),
	ROW(symlink,           symlinkat,         ENTRY,   {A0, DIRECTORY, NAME}),
	ROW(symlinkat,         symlinkat,         ENTRY,   {A0, DIRECTORY, NAME}),
	ROW(link,              linkat,            LINK_AT, {DIRECTORY, NAME, DIRECTORY2, NAME2}, FOLLOW(4)),
	ROW(linkat,            linkat,            LINK_AT, {DIRECTORY, NAME, DIRECTORY2, NAME2, A4}, FOLLOW(4), .clear = AT_EMPTY_PATH),

	ROW(chmod,             fchmodat,          LINK_AT, {DIRECTORY, NAME, A1}),
	ROW(fchmodat,          fchmodat,          LINK_AT, {DIRECTORY, NAME, A2}),
	ROW(fchmodat2,         fchmodat2,         EMPTY,   {DIRECTORY, NAME, A2, A3}, EMPTY(3)),
	ROW(chown,             fchownat,          EMPTY,   {DIRECTORY, NAME, A1, A2}, EMPTY(4)),
	ROW(lchown,            fchownat,          EMPTY,   {DIRECTORY, NAME, A1, A2}, EMPTY(4)),
	ROW(fchownat,          fchownat,          EMPTY,   {DIRECTORY, NAME, A2, A3, A4}, EMPTY(4)),
	ROW(truncate,          truncate,          LINK,    {NAME, A1}),
	ROW(utime,             utime,             LINK,    {NAME, A1}),
	ROW(utimes,            futimesat,         LINK_AT, {DIRECTORY, NAME, A1}),
	ROW(futimesat,         futimesat,         LINK_AT, {DIRECTORY, NAME, A2}),
	ROW(utimensat,         utimensat,         EMPTY,   {DIRECTORY, NAME, A2, A3}, EMPTY(3)),

	ROW(getxattr,          getxattr,          LINK,    {NAME, A1, A2, A3}),
	ROW(lgetxattr,         getxattr,          LINK,    {NAME, A1, A2, A3}),
	ROW(setxattr,          setxattr,          LINK,    {NAME, A1, A2, A3, A4}),
	ROW(lsetxattr,         setxattr,          LINK,    {NAME, A1, A2, A3, A4}),
	ROW(listxattr,         listxattr,         LINK,    {NAME, A1, A2}),
	ROW(llistxattr,        listxattr,         LINK,    {NAME, A1, A2}),
	ROW(removexattr,       removexattr,       LINK,    {NAME, A1}),
	ROW(lremovexattr,      removexattr,       LINK,    {NAME, A1}),
	ROW(getxattrat,        getxattrat,        LINK_AT, {DIRECTORY, NAME, A2, A3, A4, A5}, FOLLOWING(2)),
	ROW(setxattrat,        setxattrat,        LINK_AT, {DIRECTORY, NAME, A2, A3, A4, A5}, FOLLOWING(2)),
	ROW(listxattrat,       listxattrat,       LINK_AT, {DIRECTORY, NAME, A2, A3, A4}, FOLLOWING(2)),
	ROW(removexattrat,     removexattrat,     LINK_AT, {DIRECTORY, NAME, A2, A3}, FOLLOWING(2)),
	ROW(file_getattr,      file_getattr,      LINK_AT, {DIRECTORY, NAME, A2, A3, A4}, FOLLOWING(4)),
	ROW(file_setattr,      file_setattr,      LINK_AT, {DIRECTORY, NAME, A2, A3, A4}, FOLLOWING(4)),

	ROW(inotify_add_watch, inotify_add_watch, LINK,    {A0, NAME, A2}, WITHOUT(2, IN_DONT_FOLLOW)),
	ROW(fanotify_mark,     fanotify_mark,     LINK_AT, {A0, A1, A2, DIRECTORY, NAME}, WITHOUT(1, FAN_MARK_DONT_FOLLOW)),
	ROW(name_to_handle_at, name_to_handle_at, LINK_AT, {DIRECTORY, NAME, A2, A3, A4}, FOLLOW(4)),

	ROW(umount2,           umount2,           BY_NAME, {0}), /* a pin would keep the mount busy */
	ROW(mount,             mount,             LINK,    {A0, NAME, A2, A3, A4}),
	ROW(pivot_root,        pivot_root,        LINK,    {NAME, NAME2}),
	ROW(open_tree,         open_tree,         LINK_AT, {DIRECTORY, NAME, A2}, FOLLOWING(2), .opens = true),
	ROW(open_tree_attr,    open_tree_attr,    LINK_AT, {DIRECTORY, NAME, A2, A3, A4}, FOLLOWING(2), .opens = true),
	ROW(fspick,            fspick,            LINK_AT, {DIRECTORY, NAME, A2}, WITHOUT(2, FSPICK_SYMLINK_NOFOLLOW), .opens = true),
	ROW(mount_setattr,     mount_setattr,     LINK_AT, {DIRECTORY, NAME, A2, A3, A4}, FOLLOWING(2)),
	ROW(move_mount,        move_mount,        LINK_AT, {DIRECTORY, NAME, DIRECTORY2, NAME2, A4}, .flags = 4,
	                                                   .set = MOVE_MOUNT_F_SYMLINKS | MOVE_MOUNT_T_SYMLINKS),
	ROW(acct,              acct,              LINK,    {NAME}),
	ROW(swapon,            swapon,            LINK,    {NAME, A1}),
	ROW(swapoff,           swapoff,           LINK,    {NAME}),
	ROW(quotactl,          quotactl,          LINK,    {A0, NAME, A2, A3}),
	ROW(uselib,            uselib,            LINK,    {NAME}),
};
/* clang-format on */
