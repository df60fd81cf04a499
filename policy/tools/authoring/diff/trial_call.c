/* Builds the call that one choice on each axis stands for, and prints it as an example. */
#include "policy/tools/authoring/diff/trial_call.h"

#include "policy/describe/call.h"
#include "policy/describe/families.h"
#include "policy/tools/compile/hosts.h"

#include <fcntl.h>
#include <sys/stat.h>

static void choose_path(struct resolved_call *call, unsigned file, const char *path)
{
	const struct spelling *spelling = call_spelling(call->call);

	/* The case that matters: a file that is missing, or a mkdir of one that exists, may only be a harmless probe.
	 */
	call->files[call->file_count++] = (struct resolved_file){path, spelling->operation != OP_mkdir, S_IFREG};
	for (unsigned i = 0, seen = 0; i < spelling->count; i++)
		if (spelling_arguments(spelling)[i].kind == VALUE_PATH && seen++ == file)
			call->strings[i] = path;
}

static void choose_address(struct trial_call *trial, const struct address *address)
{
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	trial->call.address = address->length ? address : NULL;
	if (name && !is_abstract) {
		snprintf(trial->socket_path, sizeof trial->socket_path, "%.*s", (int)length, name);
		choose_path(&trial->call, 0, trial->socket_path);
	}
}

/* Returns false for a second `at` or `from` frame: a call has only one site and one nearest caller. */
static bool add_frame(struct trial_call *trial, struct resolved_frame frame)
{
	for (unsigned i = 0; i < trial->call.frame_count; i++)
		if (frame.relation != RELATION_VIA && frame.relation == trial->frames[i].relation)
			return false;
	trial->frames[trial->call.frame_count++] = frame;
	return true;
}

static bool choose(struct trial_call *trial, const struct axis *axis, uint32_t choice)
{
	const uint64_t *numbers = axis->choices;
	const char *const *strings = axis->choices;
	struct resolved_call *call = &trial->call;

	switch (axis->kind) {
	case AXIS_INTEGER:
		call->arguments[axis->index] = numbers[choice];
		break;
	case AXIS_FLAGS:
		call->flags = numbers[choice];
		break;
	case AXIS_STRING:
		call->strings[axis->index] = strings[choice];
		break;
	case AXIS_ADDRESS:
		choose_address(trial, (const struct address *)axis->choices + choice);
		break;
	case AXIS_PATH:
		choose_path(call, axis->index, strings[choice]);
		break;
	case AXIS_BLOCK_DEVICE:
		call->files[0].type = choice ? S_IFBLK : S_IFREG;
		break;
	case AXIS_WORD:
		trial->argv[axis->index] = strings[choice];
		trial->argv[axis->index + 1] = NULL;
		call->argv = trial->argv;
		break;
	case AXIS_PROGRAM:
		call->program = strings[choice];
		break;
	case AXIS_USER:
		call->user = numbers[choice];
		break;
	case AXIS_LOADER:
		call->in_loader = choice;
		break;
	case AXIS_FRAME:
		return !choice || add_frame(trial, trial->grid->frames[axis->index]);
	case AXIS_TRIGGER:
		if (choice)
			call->after[call->after_count++] = trial->grid->triggers[axis->index];
		break;
	case AXIS_REGEX:
		break;
	}
	return true;
}

/* A call that follows a symbolic link is judged on the target, so no real request has the link as its resolved path. */
static bool follows_link(const struct trial_call *trial)
{
	const struct vector *links = trial->grid->links;

	for (unsigned file = 0; file < trial->request.path_count; file++)
		for (uint32_t i = 0; trial->request.paths[file].follow && i < links->count; i++)
			if (strcmp(((const char **)links->items)[i], trial->request.paths[file].resolved) == 0)
				return true;
	return false;
}

bool trial_build(struct trial_call *trial)
{
	const struct call_grid *grid = trial->grid;

	trial->call = (struct resolved_call){.call = grid->call,
	                                     .program = "",
	                                     .user = UINT32_MAX,
	                                     .frames = trial->frames,
	                                     .has_whole_stack = true,
	                                     .has_exact_frames = true};
	for (unsigned i = 0; i < grid->axis_count; i++)
		if (!choose(trial, &grid->axes[i], trial->choices[i]))
			return false;
	if (grid_is_rmdir_at(grid, grid->call) && !(trial->call.arguments[2] & AT_REMOVEDIR))
		return false;
	/* Only for some flags is a mount's source a file. */
	if (grid->call == CALL_mount && !resolved_call_request(&trial->call, &trial->request))
		trial->call.file_count = 1;
	else if (grid->call == CALL_mount)
		trial->call.strings[0] = trial->call.files[1].path;
	return resolved_call_request(&trial->call, &trial->request) && !follows_link(trial);
}

bool trial_next(struct trial_call *trial, unsigned axis_count)
{
	for (unsigned i = 0; i < axis_count; i++) {
		if (++trial->choices[i] < trial->grid->axes[i].count)
			return true;
		trial->choices[i] = 0;
	}
	return false;
}

static void print_string(struct text *text, const char *before, const char *string, const char *after)
{
	text_format(text, "%s\"", before);
	print_literal(text, string, strlen(string));
	text_format(text, "\"%s", after);
}

bool trial_pins_name(const struct trial_call *trial)
{
	const struct address *address = trial->call.address;

	if (!address || !address->known.host[0])
		return false;

	struct address usual = address_for_host(address->known.host, address_port(address));

	return usual.length != address->length || memcmp(&usual.bytes, &address->bytes, usual.length) != 0;
}

static void print_address(struct text *text, const struct address *address)
{
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	if (address_is_inet(address)) {
		text_string(text, "inet(\"");
		address_print_host(text, address);
		text_format(text, "\", %u)", address_port(address));
	} else if (name) {
		text_format(text, "unix(\"%s", is_abstract ? "@" : "");
		print_literal(text, name, length);
		text_string(text, "\")");
	} else {
		text_string(text, "family(");
		family_print(text, FAMILY_ADDRESS, address->bytes.ss_family);
		text_char(text, ')');
	}
}

static bool is_choice(const struct trial_call *trial, unsigned argument)
{
	const struct call_grid *grid = trial->grid;

	for (const struct axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
		if (axis->kind == AXIS_INTEGER && axis->index == argument)
			return axis->count > 1;
	return false;
}

/* Writes nothing for an argument that makes no difference. */
static void print_argument(struct text *text, const struct trial_call *trial, unsigned index)
{
	const struct resolved_call *call = &trial->call;
	const struct parameter *parameter = &spelling_arguments(call_spelling(call->call))[index];

	if (call->strings[index] && (*call->strings[index] != 'x' || call->strings[index][1])) {
		print_string(text, "", call->strings[index], "");
	} else if (parameter->kind == VALUE_ADDRESS && call->address) {
		if (call->address->known.host[0] && !trial_pins_name(trial))
			text_format(text, "host(\"%s\", %u)", call->address->known.host, address_port(call->address));
		else
			print_address(text, call->address);
	} else if (parameter->kind == VALUE_ARGV && call->argv && *call->argv) {
		for (const char *const *word = call->argv; *word; word++)
			print_string(text, word == call->argv ? "argv(" : ", ", *word, word[1] ? "" : ")");
	} else if (index == 0 && trial->request.path_count && trial->request.paths[0].by_descriptor) {
		print_string(text, "", call->files[0].path, "");
	} else if (call->call == CALL_openat2 && index == 2) {
		family_print(text, FAMILY_OPEN, (int64_t)call->flags);
	} else if (call->call == CALL_clone3 && index == 0) {
		family_print(text, FAMILY_CLONE, (int64_t)call->flags);
	} else if (is_choice(trial, index)) {
		family_print(text, act_family(&trial->request.acts[0], parameter),
		             (int64_t)parameter_value(parameter, call->arguments[index]));
	}
}

static void print_caller(struct text *text, const struct resolved_call *call)
{
	static const char *const relations[] = {[RELATION_AT] = "at", [RELATION_FROM] = "from", [RELATION_VIA] = "via"};

	for (const struct resolved_frame *frame = call->frames; frame < call->frames + call->frame_count; frame++) {
		text_format(text, " %s \"", relations[frame->relation]);
		print_literal(text, frame->object, strlen(frame->object));
		if (frame->place.symbol)
			text_format(text, ":%s", frame->place.symbol);
		if (frame->place.has_offset)
			text_format(text, "+0x%lx", frame->place.offset);
		text_char(text, '"');
	}
	if (call->in_loader)
		text_string(text, " at loader");
	if (*call->program)
		print_string(text, " in ", call->program, "");
	if (call->user != UINT32_MAX)
		text_format(text, " as %u", call->user);
	for (unsigned i = 0; i < call->after_count; i++)
		text_format(text, " after %s", call->after[i]);
	if (call->file_count && S_ISBLK(call->files[0].type))
		text_string(text, " /* a block device */");
}

void trial_print(struct text *text, const struct trial_call *trial)
{
	const struct spelling *spelling = call_spelling(trial->call.call);

	text_format(text, "%s(", spelling->name);
	size_t end = text->length;
	for (unsigned i = 0; i < spelling->count; i++) {
		text_string(text, i ? ", " : "");
		size_t start = text->length;
		print_argument(text, trial, i);
		if (text->length > start)
			end = text->length;
		else
			text_char(text, '*');
	}
	text->length = end;
	text_char(text, ')');
	print_caller(text, &trial->call);
	if (trial_pins_name(trial))
		text_format(text, " /* looked up as %s */", trial->call.address->known.host);
}
