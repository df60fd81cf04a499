/* The steps of a draft. Each looks at the calls that are still refused, and adds grants. */
#pragma once

#include "policy/tools/authoring/draft.h"
#include "policy/tools/authoring/pattern_text.h"

static inline void add_grant(struct draft *draft, struct drafted_grant grant)
{
	*VECTOR_ADD(&draft->workspace, &draft->grants, struct drafted_grant) = grant;
}

static inline bool starts_with(const char *string, const char *start)
{
	return strncmp(string, start, strlen(start)) == 0;
}

/* Whether the string matches one of these patterns of fnmatch(), which end with NULL. A * crosses slashes. */
bool matches_any(const char *string, const char *const *patterns);

void grant_capabilities(struct draft *draft);
void grant_includes(struct draft *draft);
/* For one kind of enum access. Patterns with wildcards go first, since they make others needless. */
void grant_files(struct draft *draft, unsigned access, bool wildcards_only);
void grant_calls(struct draft *draft);

/* grant_calls.c: whether @path-read and its kin are no use, because it takes a rule on the call. */
bool needs_call_rule(const struct request *request);
/* The narrowest rule for one act, without its action. */
const char *exact_rule(struct draft *draft, const struct request *request, const struct act *act);

/* varying.c: notes the PIDs, names and ports that a call shows. */
void observe(struct draft *draft, const struct log_record *record, const struct request *request);
bool port_varies(const struct draft *draft, unsigned port);

/* The length of the directory, if the call looks at one of its names as `ls -l` does after listing it; or 0. */
size_t listed_directory(struct draft *draft, const struct request *request);

/* A path, and the parts of it that a pattern should leave open. */
struct shape {
	const char *path;
	size_t length;
	bool is_tree;
	bool is_staged;  /* its name may start with the final one, so a wildcard would take in that one's neighbours */
	bool is_listing; /* it stands for the names in the directory, and nothing deeper */
	bool open[PATH_MAX];
};

void shape_of(struct draft *draft, const char *path, struct shape *shape);
const char *abstract_pattern(struct draft *draft, const char *name, size_t length);
/* quote.c: as a pattern. `never_follow` keeps it from standing for what a link there points to. */
const char *shape_pattern(struct workspace *workspace, const struct shape *shape, bool never_follow);

/* grant_files.c: the same for a file, with care for the links that are there now. */
const char *socket_pattern(struct draft *draft, const char *path);

/* folding.c: the files of one kind of access, and the directories that may stand for them. */
struct file_grouping {
	struct workspace *workspace;
	unsigned access;
	bool wildcards_only;
	const char *policy; /* its file, which may not be there yet; or NULL */
	struct trie files, counts, decisions;
};

void grouping_add(struct file_grouping *grouping, const char *path);
/* The length of the directory that stands for the path, or 0. */
size_t grouping_find(struct file_grouping *grouping, const char *path);
/* Whether it holds the files of many programs or of a whole user. */
bool is_shared_directory(const char *path);

/* dangers.c: why a grant needs review, or NULL. A read does not need the draft. */
const char *file_review_reason(struct draft *draft, const char *path, unsigned access);
/* Whether the job made the file, or a directory above it. */
bool was_made(struct draft *draft, const char *path);
const char *call_review_reason(const struct request *request, const struct act *act);
