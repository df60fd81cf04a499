/* What the launcher tells the runtime. It is sealed into the runtime's image, and so holds for the whole sandbox. */
#pragma once

#include "base/common.h"

enum descriptor {
	DESCRIPTOR_RUNTIME, /* the runtime's image, to execute again */
	DESCRIPTOR_PROGRAM, /* the running program's file: what /proc/self/exe stands for */
	DESCRIPTOR_PROC,    /* /proc, which a chroot would take away */
	DESCRIPTOR_LOG,     /* --log FILE, open for appending */
	DESCRIPTOR_COUNT,
};

enum rewrite_mode {
	REWRITE_AUTO,
	REWRITE_TRAP,
};

enum log_target {
	LOG_TO_NOWHERE,
	LOG_TO_FILE,
	LOG_TO_STDERR,
};

struct settings {
	uint8_t rewrite; /* enum rewrite_mode */
	uint8_t log;     /* enum log_target */
	bool stats;
	uint64_t stderr_device, stderr_inode; /* descriptor 2 at launch; zero if it was closed */
	char syslog_socket[108];              /* takes the messages once descriptor 2 is another file */
};
