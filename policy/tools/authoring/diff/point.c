#include "policy/tools/authoring/diff/point.h"

#include "policy/describe/call.h"
#include "policy/describe/families.h"

#include <fcntl.h>
#include <sys/stat.h>

static void choose_path(struct recorded *call, unsigned file, const char *path)
{
	const struct spelling *spelling = call_spelling(call->call);

	call->files[call->file_count++] = (struct recorded_file){path, true, S_IFREG};
	for (unsigned i = 0, seen = 0; i < spelling->count; i++)
		if (spelling_arguments(spelling)[i].kind == VALUE_PATH && seen++ == file)
			call->strings[i] = path;
}

static void choose_address(struct point *point, const struct address *address)
{
	size_t length = 0;
	bool is_abstract = false;
	const char *name = address_unix_name(address, &length, &is_abstract);

	point->call.address = address->length ? address : NULL;
	if (name && !is_abstract) {
		snprintf(point->socket_path, sizeof point->socket_path, "%.*s", (int)length, name);
		choose_path(&point->call, 0, point->socket_path);
	}
}

/* A call has one site and one nearest frame. */
static bool add_frame(struct point *point, struct recorded_frame frame)
{
	for (unsigned i = 0; i < point->call.frame_count; i++)
		if (frame.relation != RELATION_VIA && frame.relation == point->frames[i].relation)
			return false;
	point->frames[point->call.frame_count++] = frame;
	return true;
}

static bool choose(struct point *point, const struct axis *axis, uint32_t choice)
{
	const uint64_t *numbers = axis->choices;
	const char *const *strings = axis->choices;
	struct recorded *call = &point->call;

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
		choose_address(point, (const struct address *)axis->choices + choice);
		break;
	case AXIS_PATH:
		choose_path(call, axis->index, strings[choice]);
		break;
	case AXIS_BLOCK_DEVICE:
		call->files[0].type = choice ? S_IFBLK : S_IFREG;
		break;
	case AXIS_WORD:
		point->argv[axis->index] = strings[choice];
		point->argv[axis->index + 1] = NULL;
		call->argv = point->argv;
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
		return !choice || add_frame(point, point->space->frames[axis->index]);
	case AXIS_REGEX:
		break;
	}
	return true;
}

/* A call that follows a link is never judged on it. */
static bool follows_link(const struct point *point)
{
	const struct vector *links = point->space->links;

	for (unsigned file = 0; file < point->request.path_count; file++)
		for (uint32_t i = 0; point->request.paths[file].follow && i < links->count; i++)
			if (strcmp(((const char **)links->items)[i], point->request.paths[file].resolved) == 0)
				return true;
	return false;
}

bool point_build(struct point *point)
{
	const struct space *space = point->space;

	point->call = (struct recorded){.call = space->call,
	                                .program = "",
	                                .user = UINT32_MAX,
	                                .frames = point->frames,
	                                .has_whole_stack = true,
	                                .has_exact_frames = true};
	for (unsigned i = 0; i < space->axis_count; i++)
		if (!choose(point, &space->axes[i], point->choices[i]))
			return false;
	if (space_is_rmdir_at(space, space->call) && !(point->call.arguments[2] & AT_REMOVEDIR))
		return false;
	/* Only for some flags is a mount's source a file. */
	if (space->call == CALL_mount && !recorded_request(&point->call, &point->request))
		point->call.file_count = 1;
	else if (space->call == CALL_mount)
		point->call.strings[0] = point->call.files[1].path;
	return recorded_request(&point->call, &point->request) && !follows_link(point);
}

bool point_next(struct point *point, unsigned axis_count)
{
	for (unsigned i = 0; i < axis_count; i++) {
		if (++point->choices[i] < point->space->axes[i].count)
			return true;
		point->choices[i] = 0;
	}
	return false;
}

static void print_string(struct text *text, const char *before, const char *string, const char *after)
{
	text_format(text, "%s\"", before);
	print_literal(text, string, strlen(string));
	text_format(text, "\"%s", after);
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

static bool is_choice(const struct point *point, unsigned argument)
{
	const struct space *space = point->space;

	for (const struct axis *axis = space->axes; axis < space->axes + space->axis_count; axis++)
		if (axis->kind == AXIS_INTEGER && axis->index == argument)
			return axis->count > 1;
	return false;
}

/* Writes nothing for an argument that makes no difference. */
static void print_argument(struct text *text, const struct point *point, unsigned index)
{
	const struct recorded *call = &point->call;
	const struct parameter *parameter = &spelling_arguments(call_spelling(call->call))[index];

	if (call->strings[index] && (*call->strings[index] != 'x' || call->strings[index][1])) {
		print_string(text, "", call->strings[index], "");
	} else if (parameter->kind == VALUE_ADDRESS && call->address) {
		print_address(text, call->address);
	} else if (parameter->kind == VALUE_ARGV && call->argv && *call->argv) {
		for (const char *const *word = call->argv; *word; word++)
			print_string(text, word == call->argv ? "argv(" : ", ", *word, word[1] ? "" : ")");
	} else if (index == 0 && point->request.path_count && point->request.paths[0].by_descriptor) {
		print_string(text, "", call->files[0].path, "");
	} else if (call->call == CALL_openat2 && index == 2) {
		family_print(text, FAMILY_OPEN, (int64_t)call->flags);
	} else if (call->call == CALL_clone3 && index == 0) {
		family_print(text, FAMILY_CLONE, (int64_t)call->flags);
	} else if (is_choice(point, index)) {
		family_print(text, act_family(&point->request.acts[0], parameter),
		             (int64_t)parameter_value(parameter, call->arguments[index]));
	}
}

static void print_caller(struct text *text, const struct recorded *call)
{
	static const char *const relations[] = {[RELATION_AT] = "at", [RELATION_FROM] = "from", [RELATION_VIA] = "via"};

	for (const struct recorded_frame *frame = call->frames; frame < call->frames + call->frame_count; frame++) {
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
	if (call->file_count && S_ISBLK(call->files[0].type))
		text_string(text, " /* a block device */");
}

void point_print(struct text *text, const struct point *point)
{
	const struct spelling *spelling = call_spelling(point->call.call);

	text_format(text, "%s(", spelling->name);
	size_t end = text->length;
	for (unsigned i = 0; i < spelling->count; i++) {
		text_string(text, i ? ", " : "");
		size_t start = text->length;
		print_argument(text, point, i);
		if (text->length > start)
			end = text->length;
		else
			text_char(text, '*');
	}
	text->length = end;
	text_char(text, ')');
	print_caller(text, &point->call);
}
