/* Flags of Linux that older headers lack, or that have no name there. */
#pragma once

#include <fcntl.h>

#ifndef O_EMPTYPATH
#define O_EMPTYPATH (1 << 26)
#endif

/* Each of these implies CLONE_NEWNS. */
#ifndef CLONE_EMPTY_MNTNS
#define CLONE_EMPTY_MNTNS (1UL << 37)
#define UNSHARE_EMPTY_MNTNS 0x100000
#endif

/* To fchdir and fchroot, this descriptor stands for a directory in which every look-up fails. */
#ifndef FD_FAILFS_ROOT
#define FD_FAILFS_ROOT (-10004)
#endif

/* O_TMPFILE is this bit and O_DIRECTORY. */
#define OPEN_CREATES (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))
