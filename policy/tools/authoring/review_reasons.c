/*
 * Decides which drafted rules get a REVIEW comment, and with what reason. The lists point a reviewer to the dangerous
 * rules first; they are not complete, and do not replace the review.
 */
#include "policy/describe/call.h"
#include "policy/tools/authoring/draft_steps.h"

#include <fnmatch.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define SOCKET_TYPE_BITS 0xf

/* clang-format off */
static const char *const secrets[] = {
	"/etc/shadow*", "/etc/gshadow*", "/etc/sudoers*", "/etc/ssl/private*", "/etc/ssh/*_key", "*/.ssh", "*/.ssh/*",
	"*/.gnupg*", "*/.aws*", "*/.kube*", "*/.docker*", "*/.netrc", "*/.git-credentials", "*/.env", "*.key", NULL};
static const char *const raw_memory[] = {
	"/proc/*/mem", "/proc/[0-9]*/environ", "/proc/kcore", "/dev/mem", "/dev/kmem", "/dev/port", "/dev/[sv]d[a-z]*",
	"/dev/nvme*", "/dev/mapper/*", "/dev/dm-*", NULL};
static const char *const system_files[] = {
	"/", "/etc", "/etc/*", "/usr/*", "/bin/*", "/sbin/*", "/lib*", "/boot/*", "/proc/sys*", "/sys/*",
	"/var/spool/cron*", NULL};
static const char *const startup_files[] = {
	"*/.bashrc", "*/.bash_profile", "*/.profile", "*/.zshrc", "*/.gitconfig", "*/.git/config", "*/.git/hooks/*",
	"*/.config/autostart/*", "*/.config/systemd/*", NULL};
static const char *const interpreters[] = {
	"*/sh", "*/bash", "*/dash", "*/zsh", "*/ksh", "*/busybox", "*/python*[0-9n]", "*/perl", "*/perl5*", "*/ruby*",
	"*/node", "*/php*", "*/lua*", "*/*awk", NULL};
static const char *const control_sockets[] = {
	"*/docker.sock", "*/containerd.sock", "*/podman.sock", "*/systemd/private", "*/system_bus_socket", "*/bus", NULL};
/* clang-format on */

bool matches_any(const char *string, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, string, 0) == 0)
			return true;
	return false;
}

bool was_made(struct draft *draft, const char *path)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		if (*trie_value(&draft->workspace, &draft->made, path, end - path))
			return true;
	}
	return false;
}

bool is_secret_file(const char *path)
{
	static const char *const key_names[] = {"*.pem",    "*.p12",   "*.pfx",   "*key*",
	                                        "*secret*", "*token*", "*passw*", NULL};
	struct stat status;

	return matches_any(path, secrets) || (matches_any(strrchr(path, '/'), key_names) && stat(path, &status) == 0 &&
	                                      S_ISREG(status.st_mode) && !(status.st_mode & S_IROTH));
}

const char *file_review_reason(struct draft *draft, const char *path, unsigned access)
{
	if (is_secret_file(path))
		return "this may hold secrets.";
	if (matches_any(path, raw_memory))
		return "this reaches memory or a disk, past every rule on files.";
	if (access == ACCESS_WRITE && matches_any(path, system_files))
		return "this changes the system.";
	if (access == ACCESS_WRITE && matches_any(path, startup_files))
		return "other programs run what is written here, outside the sandbox.";
	if (access == ACCESS_WRITE && draft->new_file && strcmp(path, draft->new_file) == 0)
		return "this is the policy itself.";
	if (access == ACCESS_EXEC && was_made(draft, path))
		return "it runs a file that it has written.";
	if (access == ACCESS_EXEC && matches_any(path, interpreters))
		return "an interpreter does whatever it is told, within this policy.";
	return NULL;
}

static const char *address_review_reason(const struct request *request, enum operation_id operation)
{
	if (request->path_count && matches_any(request->paths[0].resolved, control_sockets))
		return "this service can run programs outside the sandbox.";
	if (operation != OP_bind || !address_is_inet(&request->address) || !address_port(&request->address))
		return NULL;
	return address_is_wildcard(&request->address) ? "it listens on every interface." : NULL;
}

const char *call_review_reason(const struct request *request, const struct act *act)
{
	const uint64_t *fields = act->fields;

	switch (act->operation) {
	case OP_connect:
	case OP_bind:
		return address_review_reason(request, act->operation);
	case OP_socket:
		if (fields[FIELD_socket_domain] == AF_PACKET ||
		    (fields[FIELD_socket_domain] != AF_NETLINK &&
		     (fields[FIELD_socket_type] & SOCKET_TYPE_BITS) == SOCK_RAW))
			return "a raw socket escapes the rules on addresses.";
		return NULL;
	case OP_ioctl:
		return fields[FIELD_ioctl_request] == TIOCSTI ? "this types into the terminal." : NULL;
	case OP_ptrace:
	case OP_process_vm_readv:
	case OP_process_vm_writev:
	case OP_pidfd_getfd:
		return "this reaches into other processes.";
	case OP_mount:
	case OP_umount:
	case OP_pivot_root:
	case OP_open_by_handle_at:
	case OP_setns:
	case OP_unshare:
		return "this can get round the rules on files.";
	case OP_bpf:
	case OP_init_module:
	case OP_delete_module:
	case OP_kexec_load:
	case OP_perf_event_open:
	case OP_userfaultfd:
	case OP_reboot:
		return "this reaches deep into the kernel.";
	default:
		return NULL;
	}
}
