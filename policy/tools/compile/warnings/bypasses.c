/* Warns where a permitted call bypasses a refusal: io_uring, a raw socket, or another call on the same file. */
#include "policy/core/eval/pattern.h"
#include "policy/tools/compile/warnings/warnings.h"
#include "policy/tools/compile/written_call.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>

/* Judging a rename reads every path rule, so only so many refusals are tried. */
#define REFUSAL_LIMIT 1000

enum way {
	BY_OPEN = 1,
	BY_TRUNCATE = 2,
	BY_UNLINK = 4,
	BY_RENAME = 8,
	BY_ACL = 16,
};

/* The other ways to do what an operation does to a file. */
static const uint8_t other_ways[OP_COUNT] = {
        [OP_open] = BY_TRUNCATE | BY_UNLINK | BY_RENAME,
        [OP_truncate] = BY_OPEN | BY_RENAME,
        [OP_unlink] = BY_RENAME,
        [OP_rmdir] = BY_RENAME,
        [OP_rename] = BY_UNLINK,
        [OP_mkdir] = BY_RENAME,
        [OP_mknod] = BY_RENAME,
        [OP_link] = BY_RENAME,
        [OP_symlink] = BY_RENAME,
        [OP_chmod] = BY_ACL,
};

/* A path that the refusal's key matches, or NULL. Devices and the kernel's files are not changed by name. */
static const char *refused_file(struct compiler *compiler, const struct refusal *refusal)
{
	const struct pattern *pattern = &image_test(compiler->image, refusal->clause.key)->pattern;
	const uint16_t *tail = (const uint16_t *)image_section(compiler->image, SECTION_TAILS) + pattern->tail;
	size_t size = pattern->literal_length + pattern->tail_length + 1;
	struct text path = text_over(workspace_take(&compiler->workspace, size), size);

	text_string(&path, image_string(compiler->image, pattern->literal));
	for (uint32_t i = 0; i < pattern->tail_length; i++)
		if (tail[i] != STEP_OPTION)
			text_char(&path, tail[i] < STEP_NAME ? (char)tail[i] : 'x');
	if (strncmp(path.bytes, "/dev/", 5) == 0 || strncmp(path.bytes, "/proc/", 6) == 0 ||
	    strncmp(path.bytes, "/sys/", 5) == 0)
		return NULL;
	return path.bytes;
}

static const char *permitted_ways(struct compiler *compiler, unsigned ways, const char *file, bool is_example)
{
	uintptr_t path = (uintptr_t)file, other = (uintptr_t)workspace_format(&compiler->workspace, "%s.new", file);
	const struct {
		const char *name;
		enum call_id call;
		uint64_t arguments[4];
	} calls[] = {
	        {"open with O_TRUNC", CALL_openat, {AT_FDCWD, path, O_WRONLY | O_TRUNC}},
	        {"truncate", CALL_truncate, {path}},
	        {"unlink", CALL_unlinkat, {AT_FDCWD, path}},
	        {"rename", CALL_renameat2, {AT_FDCWD, other, AT_FDCWD, path}},
	        {"setxattr", CALL_setxattr, {path, (uintptr_t) "system.posix_acl_access"}},
	};
	const char *names = "";

	for (size_t i = 0; i < COUNT(calls); i++) {
		struct written_call written = {.call = calls[i].call, .program = ""};
		struct verdict verdict;

		/*
		 * Unless `file` is an example of what the rule refuses, any refusal of the other call may be the right
		 * one, so that call is not reported.
		 */
		if (!(ways & 1U << i) ||
		    (!is_example && (compiler->tallies[OP_ANY_PATH].refuses ||
		                     compiler->tallies[call_spelling(written.call)->operation].refuses)))
			continue;
		memcpy(written.arguments, calls[i].arguments, sizeof calls[i].arguments);
		if (judge_written_call(compiler, &written, &verdict) == 0 && action_permits(verdict.action))
			names = workspace_format(&compiler->workspace, "%s%s%s", names, *names ? ", " : "",
			                         calls[i].name);
	}
	return names;
}

/* Returns whether it warned. */
static bool lint_same_effect(struct compiler *compiler, const struct refusal *refusal)
{
	const struct clause *clause = &refusal->clause;
	bool is_example = clause->key && !image_rule(compiler->image, clause->rule)->conditions;
	const char *file = clause->key ? refused_file(compiler, refusal) : "/x";
	const char *ways = file ? permitted_ways(compiler, other_ways[clause->operation], file, is_example) : "";

	if (*ways)
		WARN(compiler, refusal->subject,
		     "the same can be done to the file by %s; @path-write refuses every way to change it", ways);
	return *ways;
}

static bool has_other_ways(const struct compiler *compiler, const struct refusal *refusal)
{
	const struct clause *clause = &refusal->clause;
	const struct written_rule *written = written_rule(compiler, clause->rule);
	bool destroys = clause->operation == OP_unlink || clause->operation == OP_truncate;

	if (clause->by_group || clause->call || !other_ways[clause->operation] || written->include ||
	    written->is_shadowed || (clause->operation == OP_open && !(clause->access & ACCESS_WRITE)))
		return false;
	if (clause->key)
		return key_term(compiler, clause->key);
	return clause->needs & NEED_PATHS || (destroys && !compiler->image->settings.whitelist);
}

/* The first rule that the user wrote and that permits on a path or an address, or 0. */
static uint32_t place_permit(const struct compiler *compiler)
{
	for (uint32_t index = 1; index < compiler->clauses.count; index++) {
		const struct clause *clause = image_clause(compiler->image, index);

		if (clause->needs & (NEED_PATHS | NEED_ADDRESS) &&
		    action_permits(image_rule(compiler->image, clause->rule)->action) &&
		    !written_rule(compiler, clause->rule)->statement->location.source->shipped)
			return clause->rule;
	}
	return 0;
}

static void lint_io_uring(struct compiler *compiler)
{
	const struct policy_image *image = compiler->image;
	const struct clause *permit = image_clause(image, image->clauses[OP_io_uring_setup].first);
	uint32_t bypassed = 0;

	while (permit->rule && !action_permits(image_rule(image, permit->rule)->action))
		permit = image_clause(image, permit->next);
	for (uint32_t i = 0; permit->rule && !bypassed && i < compiler->refusals.count; i++)
		if (refusal_at(compiler, i)->clause.needs & (NEED_PATHS | NEED_ADDRESS))
			bypassed = refusal_at(compiler, i)->clause.rule;
	/* A whitelist refuses the paths and addresses that it does not list. */
	if (permit->rule && !bypassed && image->settings.whitelist)
		bypassed = place_permit(compiler);
	if (!bypassed)
		return;

	struct location place = written_rule(compiler, bypassed)->statement->location;
	WARN_ALWAYS(compiler, written_rule(compiler, permit->rule)->statement->location,
	            "io_uring opens files and connects where no rule sees it, so this bypasses %s:%u and every other "
	            "rule on a path or an address",
	            place.source->name, place.line);
}

void lint_bypasses(struct compiler *compiler)
{
	const struct term *warned = NULL;

	lint_io_uring(compiler);
	for (uint32_t i = 0, tried = 0; compiler->wants_advice && i < compiler->refusals.count && tried < REFUSAL_LIMIT;
	     i++) {
		const struct refusal *refusal = refusal_at(compiler, i);

		if (refusal->subject == warned || !has_other_ways(compiler, refusal))
			continue;
		tried++;
		if (lint_same_effect(compiler, refusal))
			warned = refusal->subject;
	}
}

static struct verdict verdict_on_socket(const struct compiler *compiler, int domain, int type, int protocol)
{
	struct written_call written = {.call = CALL_socket, .arguments = {domain, type, protocol}, .program = ""};
	struct verdict verdict;

	return judge_written_call(compiler, &written, &verdict) ? (struct verdict){0} : verdict;
}

/* The first rule that tests an IP address, or 0. */
static uint32_t address_rule(const struct policy_image *image)
{
	for (uint32_t index = 1; index < image->sections[SECTION_CLAUSES].count; index++) {
		const struct clause *clause = image_clause(image, index);

		if ((clause->needs & (NEED_ADDRESS | NEED_PATHS)) == NEED_ADDRESS &&
		    !rule_is_fault(image, image_rule(image, clause->rule)))
			return clause->rule;
	}
	return 0;
}

void lint_raw_sockets(struct compiler *compiler)
{
	static const int ways[][3] = {
	        {AF_INET, SOCK_RAW, IPPROTO_RAW},     {AF_INET, SOCK_RAW, IPPROTO_TCP},
	        {AF_INET, SOCK_RAW, IPPROTO_ICMP},    {AF_INET6, SOCK_RAW, IPPROTO_RAW},
	        {AF_INET6, SOCK_RAW, IPPROTO_ICMPV6}, {AF_PACKET, SOCK_RAW, 0},
	        {AF_PACKET, SOCK_DGRAM, 0},
	};
	const struct written_rule *written = compiler->written_rules.items;
	uint32_t addresses = address_rule(compiler->image), warned = 0;
	uint32_t ordinary = verdict_on_socket(compiler, AF_INET, SOCK_STREAM, 0).rule;

	for (size_t i = 0; i < COUNT(ways); i++) {
		struct verdict verdict = verdict_on_socket(compiler, ways[i][0], ways[i][1], ways[i][2]);
		uint32_t rule = verdict.rule ?: addresses;

		if (!action_permits(verdict.action) || !rule || rule == warned || (!addresses && rule == ordinary))
			continue;
		WARN(compiler, written[rule].statement,
		     "raw sockets are permitted, and what goes through one escapes the rules on addresses");
		warned = rule;
	}
}
