#include "policy/tools/syntax/foreign_formats.h"

#include <regex.h>
#include <string.h>

#define EXAMINED_BYTES 65536
#define LINE "^[ \t]*"
#define REWRITE "; detox learn can write a policy for the program"

/* Matches a line that only a detox policy has. */
static const char detox_line[] = LINE "\"?(mode\"?[ \t]*:[ \t\"]*[a-z]+list|rules\"?[ \t]*:)|"
                                      "^[^#]*[a-z)]:(allow|deny|log|errno\\([A-Z0-9]+\\))[ \t]*$";

/* The first whose expression matches some line is the answer. */
static const struct {
	const char *line, *description;
} formats[] = {
        {"\"defaultAction\"[ \t]*:|\"SCMP_ACT_",
         "an OCI seccomp profile; detox convert --to pol FILE turns it into one"},
        {LINE "defaultAction:|SCMP_ACT_",
         "a seccomp profile in YAML; detox convert --to pol FILE reads an OCI profile in JSON"},
        {LINE "(\\[(Unit|Service)\\]|SystemCallFilter=)",
         "a systemd unit; a policy names systemd's groups as in @system-service:allow"},
        {LINE "(#?include (if exists )?<(tunables|abstractions)/|abi <|profile [^{]*\\{|/[^ ]+( flags=[^{]*)? *\\{|"
              "((owner|deny|audit) )*[/@][^ ]* [rwmlkixaPpCcUu]+,)",
         "an AppArmor profile" REWRITE},
        {LINE "(include [^ \"<]+\\.(inc|local|profile)|(no)?(black|white)list [/$~]|caps\\.(drop|keep) |"
              "(nonewprivs|noroot|netfilter|private-(tmp|dev)|seccomp|net none)$)",
         "a firejail profile" REWRITE},
        {LINE "([a-z_0-9]+:[ \t]*(1[ \t]*(#.*)?$|arg[0-5] |return [A-Z0-9])|@(include|frequency) )",
         "a minijail policy" REWRITE},
        {LINE "(policy_module\\(|module [a-z_0-9]+ [0-9.]+;|allow [a-z_0-9]+ [a-z_0-9]+ *:)",
         "an SELinux module" REWRITE},
        {LINE "\\((version 1|(deny|allow) default)", "a macOS sandbox profile" REWRITE},
        {LINE "(mode: *(ONCE|LISTEN|RERUN|EXECVE)|mount *\\{|clone_new[a-z]+:)", "an nsjail configuration" REWRITE},
        {LINE "(POLICY [A-Za-z_0-9]+ *\\{|ALLOW *\\{|DEFAULT (KILL|ALLOW))", "a Kafel policy" REWRITE},
        {"^\177ELF|^#! ?/", "a program; the policy's file comes right after --policy"},
};

static bool has_line(const struct source *source, const char *expression)
{
	regmatch_t range = {0, (regoff_t)strnlen(source->text, EXAMINED_BYTES)};
	regex_t regex;

	if (regcomp(&regex, expression, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
		return false;

	bool found = regexec(&regex, source->text, 1, &range, REG_STARTEND) == 0;
	regfree(&regex);
	return found;
}

const char *foreign_format(const struct source *source)
{
	if (has_line(source, "^```"))
		return "Markdown; remove the ``` lines and the text around them";
	if (has_line(source, detox_line))
		return NULL;
	for (size_t i = 0; i < COUNT(formats); i++)
		if (has_line(source, formats[i].line))
			return formats[i].description;
	return NULL;
}
