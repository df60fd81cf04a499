/* The kernel's limits and flags that several parts of detox need, and that its headers do not define. */
#pragma once

#define SMALLEST_PAGE 4096
#define LOWEST_ADDRESS (64UL << 10) /* the usual vm.mmap_min_addr */

#define LINK_LIMIT 40   /* MAXSYMLINKS */
#define SCRIPT_DEPTH 5  /* the kernel follows this many #! lines */
#define SCRIPT_LINE 256 /* and reads this much of each */

#ifndef AT_EXECVE_CHECK
#define AT_EXECVE_CHECK 0x10000
#endif
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif
