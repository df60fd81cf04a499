/*
 * detox doctor: which features this kernel and CPU offer. Each is tried in a child process, since an outer seccomp
 * filter may kill the process that tries.
 */
#include "base/kernel.h"
#include "base/raw.h"
#include "base_arch.h"
#include "guards/floor/landlock.h"
#include "sandboxd/cli/policy_command.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* What a try_ function can return besides 0 and an errno. */
enum {
	NOT_GIVEN = 200,
	KILLED,
};

static int errno_of(long result)
{
	return raw_failed(result) ? (int)-result : 0;
}

static long new_page(int protection)
{
	return RAW(mmap, NULL, getpagesize(), protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int try_seccomp(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	return errno_of(RAW(prctl, PR_SET_NO_NEW_PRIVS, 1))
	               ?: errno_of(RAW(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
	                               (&(struct sock_fprog){1, &allow})));
}

/* Executes an empty memfd. ENOEXEC means that only its format was wrong, so executing it was permitted. */
static int try_memfd(void)
{
	long fd = RAW(memfd_create, "probe", MFD_EXEC);
	const char *const arguments[] = {"probe", NULL};

	if (fd == -EINVAL)
		fd = RAW(memfd_create, "probe", 0);

	int error = errno_of(fd) ?: errno_of(RAW(execveat, fd, "", arguments, arguments + 1, AT_EMPTY_PATH));

	return error == ENOEXEC ? 0 : error;
}

static int try_proc(void)
{
	return access("/proc/self/fd", F_OK) < 0 ? errno : 0;
}

static int try_landlock(void)
{
	const uint64_t executing = 1;
	int abi = landlock_abi();

	if (abi < 0)
		return -abi;

	long ruleset = RAW(landlock_create_ruleset, &executing, sizeof executing, 0);

	return errno_of(ruleset)
	               ?: errno_of(RAW(prctl, PR_SET_NO_NEW_PRIVS, 1))
	                          ?: -landlock_enforce((int)ruleset, LANDLOCK_LOG_NOTHING);
}

static void succeed(int signal)
{
	(void)signal;
	_exit(0);
}

static int try_execute_only(void)
{
	long page = new_page(PROT_READ | PROT_WRITE);

	if (raw_failed(page))
		return errno_of(page);
	*(volatile char *)page = 1;
	if (mprotect((void *)page, getpagesize(), PROT_EXEC) < 0)
		return errno;
	signal(SIGSEGV, succeed);
	(void)*(volatile const char *)page;
	return NOT_GIVEN;
}

static int try_mseal(void)
{
	if (prctl(PR_GET_SECCOMP) > 0)
		return NOT_GIVEN;
	return errno_of(RAW(mseal, new_page(PROT_READ), getpagesize(), 0));
}

static int try_rewriting(void)
{
	return errno_of(RAW(mprotect, new_page(PROT_READ | PROT_WRITE), getpagesize(), PROT_READ | PROT_EXEC));
}

static int try_page_zero(void)
{
	if (!CPU_HAS_ZPOLINE)
		return EOPNOTSUPP;
	return errno_of(
	        RAW(mmap, 0, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
}

static int try_layout(void)
{
	uint64_t at = (uint64_t)new_page(PROT_READ | PROT_WRITE);
	const struct prctl_mm_map map = {at, at + 1, at, at, at, at, at, at, at, at, at, NULL, 0, UINT32_MAX};

	return errno_of(RAW(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map));
}

static int try_openat2(void)
{
	const struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_NO_SYMLINKS};

	return errno_of(RAW(openat2, AT_FDCWD, "/", &how, sizeof how));
}

static const struct feature {
	const char *name;
	int (*try)(void);
	int landlock_abi; /* the first Landlock ABI that has the feature */
	bool is_required;
	const char *gives, *without;
} features[] = {
        {"seccomp", try_seccomp, 0, true, "no call goes unseen, and the kernel holds numbers and integer arguments",
         "detox cannot run"},
        {"memfd-exec", try_memfd, 0, true, "the runtime runs from sealed memory",
         "detox cannot run; see vm.memfd_noexec"},
        {"proc", try_proc, 0, true, "descriptors have names", "detox cannot run until /proc is mounted"},
        {"landlock-files", try_landlock, 1, false, "the kernel holds reading and writing by directory",
         "code that skips the monitor can open any file that its user can"},
        {"landlock-refer", try_landlock, 2, false, "files can move between granted directories",
         "under ABI 1, a rename or link between directories gets EXDEV"},
        {"landlock-truncate", try_landlock, 3, false, "the kernel holds truncation",
         "code that skips the monitor can truncate files outside the granted directories"},
        {"landlock-ports", try_landlock, 4, false, "the kernel holds TCP ports", "only the monitor holds TCP ports"},
        {"landlock-scopes", try_landlock, 6, false, "signals and abstract sockets can be kept within the sandbox",
         "the runtime's calls can reach other processes and abstract sockets"},
        {"landlock-audit", try_landlock, 7, false, "the kernel's audit log gets Landlock's refusals, if auditing is on",
         "Landlock's refusals are recorded nowhere"},
        {"landlock-unix", try_landlock, 9, false, "the kernel can hold the paths of unix sockets by directory",
         "Landlock does not check the paths of unix sockets"},
        {"landlock-udp", try_landlock, 10, false, "the kernel can hold UDP ports", "Landlock does not check UDP ports"},
        {"execute-only", try_execute_only, 0, false, "trampolines and the gate cannot be read",
         "trampolines and the gate are readable"},
        {"mseal", try_mseal, 0, false, "the kernel keeps the runtime's image from being changed",
         "only the monitor protects the runtime's image (under an outer seccomp filter, mseal is not tried)"},
        {"rewriting", try_rewriting, 0, false, "sites can be rewritten",
         "written memory cannot become code (MemoryDenyWriteExecute), so calls are trapped, which is slower"},
        {"page-zero", try_page_zero, 0, false, "--rewrite zpoline can be used with this user's capabilities",
         "--rewrite zpoline is refused; nothing else needs it"},
        {"mm-map", try_layout, 0, false, "ps shows the program's own arguments",
         "/proc/PID/cmdline, environ and auxv may differ from a native run's"},
        {"openat2", try_openat2, 0, false, "a clean path is opened in one call",
         "every path is walked, which is slower"},
};

static int in_child(int (*try)(void))
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		_exit(try());
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED;
}

static void print_feature(const struct feature *feature, int error, bool json)
{
	const char *effect = error ? feature->without : feature->gives;
	const char *cause = error == KILLED               ? "an outer seccomp filter kills the process that tries it"
	                    : error && error != NOT_GIVEN ? strerror(error)
	                                                  : "";

	if (json)
		printf("%s\"%s\": {\"available\": %s, \"required\": %s, \"effect\": \"%s\", \"cause\": \"%s\"}",
		       feature == features ? "" : ", ", feature->name, error ? "false" : "true",
		       feature->is_required ? "true" : "false", effect, cause);
	else
		printf("%-8s %-18s %s%s%s%s\n", error ? "missing" : "yes", feature->name, effect, *cause ? " (" : "",
		       cause, *cause ? ")" : "");
}

static void print_host(int abi, bool json)
{
	struct utsname host = {0};
	bool is_filtered = prctl(PR_GET_SECCOMP) > 0;

	uname(&host);
	if (json) {
		fputs("{\"kernel\": ", stdout);
		print_json_string(host.release);
		printf(", \"cpu\": \"" CPU_NAME "\", \"landlock_abi\": %d, \"outer_filter\": %s, \"features\": {", abi,
		       is_filtered ? "true" : "false");
	} else {
		printf("Linux %s on " CPU_NAME ", Landlock ABI %d%s\n\n", host.release, abi,
		       is_filtered ? ", under an outer seccomp filter" : "");
	}
}

static int doctor(int argc, char **argv)
{
	bool json = argc > 1 && strcmp(argv[1], "--json") == 0, can_run = true;

	if (argc > 1 + json)
		return command_misused(argv[0], "unexpected '%s'", argv[1 + json]);
	/* If SIGCHLD is ignored, the children cannot be waited for. */
	signal(SIGCHLD, SIG_DFL);

	int abi = in_child(try_landlock) ? 0 : landlock_abi();

	print_host(abi, json);
	for (const struct feature *feature = features; feature < features + COUNT(features); feature++) {
		int error = in_child(feature->try) ?: abi < feature->landlock_abi ? NOT_GIVEN : 0;

		print_feature(feature, error, json);
		can_run &= !error || !feature->is_required;
	}
	fputs(json ? "}}\n" : "", stdout);
	return policy_command_finish(argv[0], can_run);
}

COMMAND("doctor", "[--json]", "Test the kernel and CPU features that detox uses, and say which are missing", doctor);
