/*
 * What the files that build a draft share. Each grant_ function is one step: it looks at the calls that are still
 * refused, and adds grants for some of them.
 */
#pragma once

#include "policy/tools/authoring/draft.h"
#include "policy/tools/authoring/pattern_text.h"

static inline void add_grant(struct draft *draft, struct drafted_grant grant)
{
	*VECTOR_ADD(&draft->workspace, &draft->grants, struct drafted_grant) = grant;
}

static inline void add_statement(struct draft *draft, enum topic topic, const char *statement, const char *review)
{
	add_grant(draft, (struct drafted_grant){.topic = topic, .item = statement, .review = review});
}

/* A comment at the end of the policy. */
static inline void add_note(struct draft *draft, const char *note)
{
	add_statement(draft, TOPIC_NOTES, workspace_format(&draft->workspace, "# %s", note), NULL);
}

static inline bool starts_with(const char *string, const char *start)
{
	return strncmp(string, start, strlen(start)) == 0;
}

/* False for a NULL path. */
static inline bool lies_below(const char *path, const char *directory)
{
	return path && starts_with(path, directory) && path[strlen(directory)] == '/';
}

/* The kinds of enum access with which the run has used the path. */
static inline unsigned use_of(struct draft *draft, const char *path)
{
	return *trie_value(&draft->workspace, &draft->used, path, strlen(path));
}

/* Whether the string matches one of these patterns of fnmatch(), which end with NULL. A * crosses slashes. */
bool matches_any(const char *string, const char *const *patterns);

/* For a record that only says which capabilities a call has needed. */
void observe_capabilities(struct draft *draft, const struct log_record *record);
void grant_capabilities(struct draft *draft);
void grant_hosts(struct draft *draft);
void grant_includes(struct draft *draft);
/* For one kind of enum access. It is called first with `wildcards_only`, since those patterns make others needless. */
void grant_files(struct draft *draft, unsigned access, bool wildcards_only);
void grant_calls(struct draft *draft);
void grant_given_folders(struct draft *draft);
/* What later runs are likely to need because of what this one did. */
void grant_companions(struct draft *draft);
void grant_temporary_folder(struct draft *draft);
void note_unused_calls(struct draft *draft);

/* service.c */
void observe_service(struct draft *draft, const struct log_record *record, const struct request *request);
/* Once all records are in. */
void choose_trigger(struct draft *draft);
/* The trigger that is to end a grant for this call, or NULL. */
const char *trigger_for(struct draft *draft, const struct resolved_call *call, const struct request *request);
bool runs_as(struct draft *draft, uint32_t user);

/* daemon_folders.c: the length of the state, cache, log or content folder to grant in place of the path, or 0. */
size_t daemon_folder(struct draft *draft, struct trie *decisions, const char *path, unsigned access);
/* The length of the outermost package directory above the path, or 0. */
size_t package_length(const char *path);
/* Why the folder that daemon_folder() has found needs review, or NULL. */
const char *daemon_folder_review(struct draft *draft, struct trie *decisions, const char *path, size_t length);

/* fixed_words.c: how much of a word's start stands in the run's command line, environment, programs or input. */
size_t fixed_length(struct draft *draft, const char *word, size_t length);

/* grant_calls.c: whether the request needs a rule on its call, because no @path group would permit it. */
bool needs_call_rule(const struct request *request);
/* The narrowest rule for one act, without its action. */
const char *exact_rule(struct draft *draft, const struct request *request, const struct act *act);

/* observations.c: notes the PIDs, names and ports that a call shows. */
void observe(struct draft *draft, const struct log_record *record, const struct request *request);
/* Once all records are in: finds the random names that only their use gives away. */
void observe_transient_names(struct draft *draft);
bool port_varies(const struct draft *draft, unsigned port, bool may_be_reply);

/* The length of the directory, if the call looks at one of its names as `ls -l` does after listing it; or 0. */
size_t listed_directory(struct draft *draft, const struct request *request);

/* varying_names.c: the shape of a path says which of its bytes vary between runs, and how much below it is meant. */
struct shape {
	const char *path;
	size_t length;
	bool is_tree;   /* it stands for the directory and all below it */
	bool is_staged; /* a random name that was renamed into place; a wildcard could match the final name's neighbours
	                 */
	bool is_listing;       /* it stands for the names in the directory, and nothing deeper */
	bool open[PATH_MAX];   /* for each byte, whether it varies */
	bool varies_in_length; /* a part that is not all digits may be longer or shorter too, as a PID in another base
	                        */
};

void shape_of(struct draft *draft, const char *path, struct shape *shape);
const char *abstract_pattern(struct draft *draft, const char *name, size_t length);
/* pattern_text.c: the shape as a pattern. With `never_follow`, it does not grant the target of a symbolic link. */
const char *shape_pattern(struct workspace *workspace, const struct shape *shape, bool never_follow);

/* grant_files.c: the pattern for a socket's file, which does not follow any symbolic link that is there now. */
const char *socket_pattern(struct draft *draft, const char *path);

/* directory_grants.c: the files used with one kind of access, grouped by the directories above them. */
struct file_grouping {
	struct workspace *workspace;
	unsigned access;
	bool wildcards_only;
	const char *policy; /* the policy's file, which may not exist yet; or NULL */
	struct trie files, counts, decisions, own_folders;
};

void grouping_add(struct file_grouping *grouping, const char *path);
/* The length of the directory that should be granted in place of the path, or 0. */
size_t grouping_find(struct file_grouping *grouping, const char *path);
/* Whether the directory holds what one package installs for everyone to read. */
bool is_package(const char *path);
/* Whether the directory holds the files of many programs, or all those of a user. */
bool is_shared_directory(const char *path);

/* review_reasons.c: why a grant needs review, or NULL. For ACCESS_READ, `draft` may be NULL. */
const char *file_review_reason(struct draft *draft, const char *path, unsigned access);
/* Whether its name or its mode says that it is a key or the like. */
bool is_secret_file(const char *path);
/* Whether the program created the file, or a directory above it. */
bool was_made(struct draft *draft, const char *path);
const char *call_review_reason(const struct request *request, const struct act *act);
