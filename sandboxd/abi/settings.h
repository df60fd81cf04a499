/*
 * What the launcher tells the runtime. It is written into the runtime's image, a sealed memfd that every exec runs
 * again, and so holds for every process of the sandbox.
 */
#pragma once

#include "guards/gate.h"
#include "policy/core/tables/calls.h"
#include "policy/describe/triggers.h"
#include "sandboxd/abi/addons.h"
#include "sandboxd/abi/hint.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/resource.h>

/* The file descriptors that the runtime keeps open inside the program. */
enum descriptor {
	DESCRIPTOR_RUNTIME,  /* the runtime's image, to execute again; its offset counts the lost records */
	DESCRIPTOR_PROGRAM,  /* the running program's file: what /proc/self/exe stands for */
	DESCRIPTOR_PROC,     /* /proc, which a chroot would take away */
	DESCRIPTOR_LOG,      /* --log FILE, open for appending; or the journal */
	DESCRIPTOR_STATS,    /* a copy of stderr for --stats, in the launched process only */
	DESCRIPTOR_RINGS,    /* the memfd of `detox trace` or `detox mvx` */
	DESCRIPTOR_SHARED,   /* the memory that the handlers of all processes share */
	DESCRIPTOR_CHANNEL,  /* the socket to the supervisor */
	DESCRIPTOR_TOKEN,    /* which the supervisor knows this process's restrictions by */
	DESCRIPTOR_LIFELINE, /* a pipe whose hang-up says that the sandbox has ended */
	DESCRIPTOR_HOSTS,    /* the host table */
	DESCRIPTOR_BEQUESTS, /* the socket by which a follower gets the descriptors of a leader that crashes */
	DESCRIPTOR_LINK,     /* a link in /proc/self/fd that is often read; it is not handed over */
	DESCRIPTOR_COUNT,
};

/* They are parked below this number: above the soft limit if that can be lifted, but not so high as to slow forks. */
static inline uint64_t parking_end(struct rlimit limit, bool is_lifted)
{
	return smaller(smaller(is_lifted ? limit.rlim_max : limit.rlim_cur, limit.rlim_cur + 2UL * DESCRIPTOR_COUNT),
	               4096);
}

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

/* What the launcher has worked out about a call. All but the last concern the full floor. */
enum call_mark {
	CALL_IS_DELEGATED = 1,   /* the kernel may refuse it although the policy permits it */
	CALL_TRUSTS_KERNEL = 2,  /* if the kernel lets it succeed, its verdict is `allow` */
	CALL_GUARDS_CHANNEL = 4, /* the filter must see its arguments */
	CALL_MAY_MISS_CAPABILITY =
	        8, /* it may fail for want of one of `dropped_capabilities`, other than those on files */
};

#define SOCKET_NAME_SIZE 108

struct mvx_settings {
	uint8_t version;   /* 0 for the first leader */
	uint8_t followers; /* a bit for each; 0 in an ordinary run */
	bool is_lockstep;
};

struct settings {
	uint8_t rewrite;               /* enum rewrite_mode */
	uint8_t log;                   /* enum log_target */
	uint16_t addons;               /* a bit for each enum addon_id that this run uses */
	bool audit;                    /* refusals are recorded, and not carried out */
	bool drops_repeats;            /* of records that are alike, an audit writes only the first */
	bool learns;                   /* the log is a socket that `detox learn` reads */
	bool gives_hints;              /* a refusal prints the option that would allow it */
	bool skips_enoent;             /* the log leaves out the verdict errno(ENOENT) */
	bool has_notify_socket;        /* so the trigger `ready` can fire */
	uint64_t dropped_capabilities; /* those that detox has given up, and that a failed call is to be explained by */
	uint32_t first_user;           /* as whom the program starts */
	bool guard_exec, guard_stack, guard_caller;
	/* Mseal may be used; an outer seccomp filter might kill for so new a call. */
	bool may_seal;
	bool walks_stacks;                    /* so every object's unwind tables must stay at hand */
	uint64_t seed;                        /* for the rules that use `chance` */
	uint64_t pie_shift;                   /* the part of a program's random base that vm.mmap_rnd_bits adds */
	uint64_t stderr_device, stderr_inode; /* descriptor 2 at launch; zero if it was closed */
	bool has_landlock;                    /* there is a ruleset to enforce */
	bool stderr_is_journal;
	bool stderr_can_stall; /* a write can block, as it is not a regular file */
	int32_t first_pid;     /* of the launched process */
	char journal_socket[SOCKET_NAME_SIZE];
	char syslog_socket[SOCKET_NAME_SIZE]; /* takes the messages once descriptor 2 is another file */

	struct hint_settings hints;
	struct mvx_settings mvx;

	bool is_supervised;  /* the floor is full */
	bool pins_channel;   /* the filter passes sendmsg on `channel` alone, so that descriptor cannot move */
	bool has_site_cache; /* the supervisor has opened it */
	int32_t channel;
	uint8_t call_marks[CALL_COUNT]; /* enum call_mark */

	/* Where the launcher has put the filter and the policy image, in the runtime's image. */
	/* The first runtime installs it, since the launcher's calls do not come from the gate. */
	struct sock_fprog filter;
	/* The filter to add for each set of triggers, if any. Their instructions follow those of `filter`. */
	struct {
		uint32_t start, length;
	} narrowings[TRIGGER_SETS];
	uint32_t instruction_count; /* of all those filters */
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
	const struct settings *settings; /* set by the launcher, which puts the settings just below the runtime */
};

/* The size of the zone: the address space just below the settings, from which the runtime takes all its memory. */
#define RUNTIME_ZONE_SIZE (64UL << 30)

/* Under `guard caller:off` the runtime puts at most this many instructions before the filter. */
#define FILTER_SHORTCUTS_LIMIT (4 + 3 * 256)

#define NARROWING_FLAGS (SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW)

#define EXIT_SANDBOX_FAILED 125

/*
 * A prctl option that only the runtime knows, and answers with 1. By it a launcher finds that it is already inside a
 * sandbox, and can refuse with a clear message.
 */
#define PRCTL_IN_DETOX 0x4445544f
