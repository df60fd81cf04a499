#include "sandboxd/trace_reader/selection.h"

#include "policy/tools/syntax/diagnostics.h"
#include "policy/tools/syntax/signature.h"
#include "sandboxd/launch/launch.h"

#include <string.h>

/* strace's classes: the calls with an argument of one kind, and those of a list. */
static const struct {
	char name[12];
	int kind;
	const char *list;
} classes[] = {
        {"%file", VALUE_PATH, "getcwd"},
        {"%desc", VALUE_FD, "open,pipe,socket,socketpair,@io-event,memfd_create"},
        {"%network", -1, "@network-io"},
        {"%net", -1, "@network-io"},
        {"%process", -1, "clone,execve,exit,exit_group,wait4,waitid,kill,tgkill,tkill,pidfd_send_signal"},
        {"%signal", -1, "@signal,rt_sigreturn,kill,tgkill,tkill,pause"},
        {"%memory", -1, "brk,mmap,munmap,mremap,mprotect,pkey_mprotect,madvise,msync,mincore,@memlock"},
};

static const char *add_list(bool *chosen, char *list);

/* An implied operation does not count: a send needs the verdict on a connect, but is not one. */
static bool can_perform(enum call_id call, const uint16_t *operations)
{
	for (; *operations; operations++)
		if (*operations == call_spelling(call)->operation || *operations == call_alternative(call))
			return true;
	return false;
}

static bool add_class(bool *chosen, const char *name)
{
	for (size_t i = 0; i < COUNT(classes); i++) {
		char list[128];

		if (strcasecmp(classes[i].name + (name[0] != '%'), name) != 0)
			continue;
		for (unsigned call = 1; call < CALL_COUNT; call++)
			for (unsigned at = 0; at < call_spelling(call)->count; at++)
				chosen[call] |= spelling_arguments(call_spelling(call))[at].kind == classes[i].kind;
		snprintf(list, sizeof list, "%s", classes[i].list);
		return !add_list(chosen, list);
	}
	return false;
}

static bool add_name(bool *chosen, const char *name)
{
	const struct call_group *group = name[0] == '@' ? call_group_find(name + 1) : NULL;
	struct signature signature = signature_of(name);

	if (group) {
		for (const uint16_t *call = group->calls; *call; call++)
			chosen[*call] = true;
	} else if (signature.name && signature.raw) {
		chosen[signature.name->call] = true;
	} else if (signature.name) {
		for (unsigned call = 1; call < CALL_COUNT; call++)
			chosen[call] |= can_perform(call, name_covers(signature.name));
	} else if (strcasecmp(name, "all") == 0) {
		memset(chosen, true, CALL_COUNT);
	} else {
		return strcasecmp(name, "none") == 0 || add_class(chosen, name);
	}
	return true;
}

/* Returns the first name that is unknown, or NULL. */
static const char *add_list(bool *chosen, char *list)
{
	for (const char *name; (name = strsep(&list, ","));)
		if (!add_name(chosen, name + strspn(name, " ")))
			return name;
	return NULL;
}

static char *complain(const char *name)
{
	struct nearest nearest = {.word = name};
	char *complaint;

	for (size_t i = 0; i < call_name_count; i++)
		nearest_offer(&nearest, call_names[i].spelling.name);
	for (size_t i = 0; i < COUNT(classes); i++)
		nearest_offer(&nearest, classes[i].name);
	if (asprintf(&complaint, "unknown call or group '%s'%s%s%s", name, nearest.best ? "; did you mean '" : "",
	             nearest.best ? nearest.best : "", nearest.best ? "'?" : "") < 0)
		launch_fail("cannot read -e");
	return complaint;
}

char *selection_add(bool chosen[CALL_COUNT], char *list)
{
	bool named[CALL_COUNT] = {false};

	if (strncmp(list, "trace=", strlen("trace=")) == 0)
		list += strlen("trace=");

	bool is_negated = list[0] == '!';
	const char *unknown = add_list(named, list + is_negated);

	if (unknown)
		return complain(unknown);
	for (unsigned call = 0; call < CALL_COUNT; call++)
		chosen[call] |= named[call] != is_negated;
	return NULL;
}
