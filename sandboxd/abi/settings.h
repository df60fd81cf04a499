/* What the launcher tells the runtime. It is sealed into the runtime's image, and so holds for the whole sandbox. */
#pragma once

#include "guards/gate.h"
#include "sandboxd/abi/addons.h"

#include <linux/filter.h>

enum descriptor {
	DESCRIPTOR_RUNTIME, /* the runtime's image, to execute again; its offset counts the lost records */
	DESCRIPTOR_PROGRAM, /* the running program's file: what /proc/self/exe stands for */
	DESCRIPTOR_PROC,    /* /proc, which a chroot would take away */
	DESCRIPTOR_LOG,     /* --log FILE, open for appending; or the journal */
	DESCRIPTOR_STATS,   /* stderr, kept under --stats by the launched process alone */
	DESCRIPTOR_TRACE,   /* the memfd that `detox trace` reads */
	DESCRIPTOR_SHARED,  /* the memory that the handlers of all processes share */
	DESCRIPTOR_COUNT,
};

enum rewrite_mode {
	REWRITE_AUTO,
	REWRITE_TRAP,
	REWRITE_ZPOLINE,
};

enum log_target {
	LOG_TO_NOWHERE,
	LOG_TO_FILE,
	LOG_TO_STDERR,
	LOG_TO_JOURNAL,
};

#define SOCKET_NAME_SIZE 108

struct settings {
	uint8_t rewrite;    /* enum rewrite_mode */
	uint8_t log;        /* enum log_target */
	uint8_t addons;     /* a bit for each enum addon_id that this run uses */
	bool audit;         /* refusals are recorded, and not carried out */
	bool drops_repeats; /* an audit records only the first of those that are alike */
	bool learns;        /* the log is a socket that `detox learn` reads */
	bool guard_exec, guard_stack, guard_caller;
	bool may_seal;                        /* not under an outer filter, which may kill for a call as new as mseal */
	bool walks_stacks;                    /* so every object's unwind tables must stay at hand */
	uint64_t seed;                        /* of `chance` */
	uint64_t pie_shift;                   /* the part of a program's random base that vm.mmap_rnd_bits adds */
	uint64_t stderr_device, stderr_inode; /* descriptor 2 at launch; zero if it was closed */
	bool has_landlock;                    /* there is a ruleset to enforce */
	bool stderr_is_journal;
	bool stderr_can_stall; /* it is no regular file */
	int32_t first_pid;     /* of the launched process */
	char journal_socket[SOCKET_NAME_SIZE];
	char syslog_socket[SOCKET_NAME_SIZE]; /* takes the messages once descriptor 2 is another file */

	/* Where the launcher has put the rest. */
	struct sock_fprog filter; /* the first runtime installs it, as only its calls come from the gate */
	const struct policy_image *policy;
	uint64_t policy_offset; /* in the runtime's file, from which handlers' code is mapped */
};

static inline bool settings_use(const struct settings *settings, enum addon_id addon)
{
	return settings->addons >> addon & 1;
}

/* The runtime's first program header points to this. */
struct runtime_exports {
	struct gate gate;
	const struct settings *settings; /* the launcher fills it in; they lie below the runtime */
};

/* The runtime takes its memory from this much address space below the settings. */
#define RUNTIME_ZONE_SIZE (64UL << 30)

/* Under `guard caller:off` the runtime puts at most this many instructions before the filter. */
#define FILTER_SHORTCUTS_LIMIT (4 + 3 * 256)

#define EXIT_SANDBOX_FAILED 125

/* A prctl option that only the runtime knows. It answers 1, so that a second launcher can refuse in plain words. */
#define PRCTL_IN_DETOX 0x4445544f
