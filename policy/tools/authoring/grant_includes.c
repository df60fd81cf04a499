/*
 * Drafts the `include` statements. A shipped include is chosen only for a call that is its main purpose, not for one
 * that it happens to allow too.
 */
#include "policy/tools/authoring/draft_steps.h"

static const struct {
	const char *name;
	const char *triggers; /* the calls for which the include is chosen */
	const char *review;
} includes[] = {
        {"dns", "connect(*, inet(\"*\", 53))", "it may send to port 53 of any host."},
        {"locale", "@path-read(\"/usr/lib/locale/*\", \"/usr/share/locale/*\", \"/usr/lib/**/gconv/*\")", NULL},
        {"stdio", "read, write, close", NULL},
        {"subprocess", "clone(lacks(CLONE_THREAD))", NULL},
        {"systemd", "connect(*, unix(any(\"/run/systemd/notify\", \"/run/systemd/journal/*\", \"/dev/log\")))", NULL},
        {"terminal", "open(any(\"/dev/tty\", \"/**/terminfo/*\")), ioctl(*, any(TCSETS, TCSETSW, TCSETSF))", NULL},
        {"threads", "clone(has(CLONE_THREAD))", NULL},
        {"time-zone", "@path-read(\"/etc/localtime\", \"/usr/share/zoneinfo/*\")", NULL},
        {"tls", "@path-read(\"/etc/ssl/certs/*\", \"/etc/ssl/*.cnf\", \"/etc/pki/tls/*.cnf\")", NULL},
        {"users", "open(any(\"/etc/passwd\", \"/etc/group\"), readonly)", NULL},
};

/* A rule with host() makes <dns> needless for the host's name servers. A daemon that looks nothing up gets only their
 * addresses. */
static bool is_left_to_host(const struct draft *draft, const struct address *address)
{
	return address->known.host[0] ||
	       (address->known.is_redirected && (draft->names_hosts || draft->service.is_daemon));
}

static bool is_asked_for(struct draft *draft, const char *triggers)
{
	const char *rule = workspace_format(&draft->workspace, "%s:log", triggers);
	struct policy_input source = {.rules = &rule, .rule_count = 1};
	CLEANUP(compiler_free) struct compiler *compiler = compile(&source, 0);
	struct request request;

	for (size_t i = 0; compiler && compiler->image && i < draft->needs.count; i++)
		if (resolved_call_request(draft_need(draft, i), &request) &&
		    !is_left_to_host(draft, &request.address) &&
		    resolved_call_judge(compiler, draft_need(draft, i), &request).action == ACTION_LOG)
			return true;
	return false;
}

void grant_includes(struct draft *draft)
{
	static const char *const within_harmless[] = {"locale", "stdio", "threads", "time-zone", NULL};

	/* A policy that a person has written may leave it out on purpose. */
	if (draft->is_new)
		add_statement(draft, TOPIC_INCLUDES, "include <harmless>", NULL);
	for (size_t i = 0; i < COUNT(includes); i++)
		if (!(draft->is_new && matches_any(includes[i].name, within_harmless)) &&
		    is_asked_for(draft, includes[i].triggers))
			add_statement(draft, TOPIC_INCLUDES,
			              workspace_format(&draft->workspace, "include <%s>", includes[i].name),
			              includes[i].review);
	if (draft->makes_code)
		add_statement(draft, TOPIC_INCLUDES, "include <jit>",
		              "it makes code at run time, and so could an attacker.");
}
