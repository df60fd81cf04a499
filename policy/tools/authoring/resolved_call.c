/* Rebuilds a request from a resolved call, and answers the evaluator's questions about its caller. */
#include "policy/tools/authoring/resolved_call.h"

#include "policy/core/eval/regex.h"
#include "policy/describe/families.h"
#include "policy/describe/triggers.h"
#include "policy/tools/authoring/lookups.h"

#include <errno.h>
#include <linux/sched.h>
#include <sys/stat.h>

union structure {
	struct open_how how;
	struct clone_args clone;
	struct msghdr message;
};

static void point_at(uint64_t *arguments, const struct spelling *spelling, const void *structure, size_t size)
{
	arguments[spelling->count - 2] = (uintptr_t)structure;
	arguments[spelling->count - 1] = size;
}

/*
 * request_read() follows pointers, so each that it would follow must point into our memory or be null, whatever number
 * the log has for it.
 */
static void lay_out(const struct resolved_call *call, uint64_t *arguments, union structure *structure)
{
	const struct spelling *spelling = call_spelling(call->call);
	const struct address *address = call->address;

	memcpy(arguments, call->arguments, sizeof call->arguments);
	for (unsigned i = 0; i < spelling->count; i++) {
		if (spelling_arguments(spelling)[i].kind == VALUE_PATH ||
		    spelling_arguments(spelling)[i].kind == VALUE_STRING)
			arguments[i] = (uintptr_t)call->strings[i];
		else if (spelling_arguments(spelling)[i].kind == VALUE_ADDRESS)
			point_at(arguments, spelling, address ? &address->bytes : NULL, address ? address->length : 0);
	}
	if (call->call == CALL_openat2) {
		structure->how = (struct open_how){call->flags, call->mode, call->resolve};
		point_at(arguments, spelling, structure, sizeof structure->how);
	} else if (call->call == CALL_clone3) {
		structure->clone = (struct clone_args){.flags = call->flags & ~CLONE_SIGNAL_BITS,
		                                       .exit_signal = call->flags & CLONE_SIGNAL_BITS};
		point_at(arguments, spelling, structure, CLONE_ARGS_SIZE_VER0);
	} else if (call->call == CALL_setxattrat || call->call == CALL_getxattrat) {
		structure->how = (struct open_how){.mode = call->flags << 32};
		point_at(arguments, spelling, structure, sizeof structure->how);
	} else if (spelling->operation == OP_sendmsg) {
		structure->message = (struct msghdr){.msg_name = address ? (void *)&address->bytes : NULL,
		                                     .msg_namelen = address ? address->length : 0};
		arguments[1] = (uintptr_t)structure;
	}
}

static void restore_listener(const struct resolved_call *call, struct request *request)
{
	if (!call->address)
		return;
	request->address = *call->address;
	request->acts[request->act_count++] = (struct act){
	        .operation = OP_bind,
	        .fields = {
	                [FIELD_bind_fd] = call->arguments[0], [FIELD_bind_addr] = (uintptr_t)&request->address.bytes}};
}

/* The process that made the call is gone, and its descriptors with it. */
static int no_descriptor(const struct task *task UNUSED, int fd UNUSED)
{
	return -EBADF;
}

bool resolved_call_request(const struct resolved_call *call, struct request *request)
{
	static struct task gone;
	uint64_t arguments[CALL_ARGUMENTS];
	union structure structure;

	gone = plain_task;
	gone.descriptor = no_descriptor;
	lay_out(call, arguments, &structure);
	/* A record of an ioctl need not name the file that it changes. */
	bool lacks_file = call->call == CALL_ioctl && !call->file_count;
	int error = request_read(request, &gone, call->call, arguments, lacks_file ? NEED_ALL & ~NEED_PATHS : NEED_ALL);

	request->argv = call->argv;
	if (call->address && request->address.length)
		request->address.known = call->address->known;
	if (call->call == CALL_listen)
		restore_listener(call, request);
	if (error || request->path_count != call->file_count)
		return false;
	for (unsigned i = 0; i < call->file_count; i++) {
		struct path *path = &request->paths[i];

		path->length = strnlen(call->files[i].path, PATH_MAX - 1);
		memcpy(path->resolved, call->files[i].path, path->length);
		path->resolved[path->length] = '\0';
		path->state = call->files[i].exists ? PATH_EXISTS : PATH_MISSING;
		path->type = call->files[i].type;
		/* A log does not say what the descriptor behind /dev/stderr was opened for. */
		path->link_access = path->access;
	}
	return true;
}

struct resolved_witness {
	struct witness witness;
	const struct compiler *compiler;
	const struct resolved_call *call;
};

static uint32_t user_of(struct witness *witness)
{
	return ((struct resolved_witness *)witness)->call->user;
}

/*
 * Whether the frame is the policy's place `number`. That may be unknown: a log names an object without its directory,
 * and a frame by its symbol or its offset but not both.
 */
static enum answer frame_is(const struct resolved_witness *self, const struct resolved_frame *frame, uint32_t number)
{
	const struct policy_image *image = self->compiler->image;
	const struct image_place *stored = (const struct image_place *)image_section(image, SECTION_PLACES) + number;
	enum answer if_not_logged = self->call->has_exact_frames ? ANSWER_NO : ANSWER_UNKNOWN;
	struct place wanted = policy_place(image, number);

	if (!policy_place_names(image, number, frame->object, ""))
		return stored->by_path ? if_not_logged : ANSWER_NO;
	if (wanted.symbol)
		return frame->place.symbol && strcmp(wanted.symbol, frame->place.symbol) == 0 ? ANSWER_YES : ANSWER_NO;
	if (wanted.has_offset && !frame->place.has_offset)
		return if_not_logged;
	return !wanted.has_offset || wanted.offset == frame->place.offset ? ANSWER_YES : ANSWER_NO;
}

static enum answer called(struct witness *witness, enum relation relation, uint32_t place)
{
	const struct resolved_witness *self = (struct resolved_witness *)witness;
	const struct resolved_call *call = self->call;
	bool is_known = call->has_whole_stack, is_doubtful = false;

	for (const struct resolved_frame *frame = call->frames; frame < call->frames + call->frame_count; frame++) {
		if (relation != RELATION_VIA && relation != frame->relation)
			continue;
		enum answer answer = frame_is(self, frame, place);
		if (answer == ANSWER_YES)
			return answer;
		is_doubtful |= answer == ANSWER_UNKNOWN;
		is_known |= relation != RELATION_VIA;
	}
	return is_known && !is_doubtful ? ANSWER_NO : ANSWER_UNKNOWN;
}

static enum answer matches(struct witness *witness, uint32_t regex, const char *string, size_t length)
{
	const struct resolved_witness *self = (struct resolved_witness *)witness;

	if (self->call->assumed && !(regex & REGEX_PARTIAL))
		return self->call->assumed[regex];
	return regex_match(self->compiler->regexes.items, NULL, regex, string, length);
}

static struct resolved_witness witness_of(const struct compiler *compiler, const struct resolved_call *call)
{
	struct resolved_witness self = {
	        .witness = {.program = call->program,
	                    .in_loader = call->in_loader,
	                    .user = user_of,
	                    .called = called,
	                    .regex = matches},
	        .compiler = compiler,
	        .call = call,
	};

	for (unsigned i = 0; i < call->after_count; i++)
		self.witness.fired |= triggers_named(compiler->image, call->after[i]);
	return self;
}

struct verdict resolved_call_judge(const struct compiler *compiler, const struct resolved_call *call,
                                   const struct request *request)
{
	struct resolved_witness self = witness_of(compiler, call);

	return judge_with_resolver(compiler->image, request, &self.witness, call->is_datagram);
}

unsigned resolved_call_triggers(const struct compiler *compiler, const struct resolved_call *call,
                                const struct request *request)
{
	struct resolved_witness self = witness_of(compiler, call);

	return triggers_matching(compiler->image, request, &self.witness);
}

static const char *copy_string(struct workspace *workspace, const char *string)
{
	return string ? workspace_copy(workspace, string, strlen(string)) : NULL;
}

static const char *const *copy_argv(struct workspace *workspace, const char *const *argv)
{
	size_t count = 0;

	while (argv[count])
		count++;

	const char **copy = workspace_take(workspace, (count + 1) * sizeof *copy);
	for (size_t i = 0; i < count; i++)
		copy[i] = copy_string(workspace, argv[i]);
	return copy;
}

struct resolved_call *resolved_call_copy(struct workspace *workspace, const struct resolved_call *call)
{
	struct resolved_call *copy = memcpy(NEW(workspace, struct resolved_call), call, sizeof *call);
	struct resolved_frame *frames = workspace_take(workspace, call->frame_count * sizeof *frames);

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		copy->strings[i] = copy_string(workspace, call->strings[i]);
	for (unsigned i = 0; i < call->file_count; i++)
		copy->files[i].path = copy_string(workspace, call->files[i].path);
	for (unsigned i = 0; i < call->frame_count; i++) {
		frames[i] = call->frames[i];
		frames[i].object = copy_string(workspace, frames[i].object);
		frames[i].place.symbol = copy_string(workspace, frames[i].place.symbol);
	}
	for (unsigned i = 0; i < call->after_count; i++)
		copy->after[i] = copy_string(workspace, call->after[i]);
	if (call->address)
		copy->address = memcpy(NEW(workspace, struct address), call->address, sizeof *call->address);
	copy->argv = call->argv ? copy_argv(workspace, call->argv) : NULL;
	copy->program = copy_string(workspace, call->program);
	copy->frames = frames;
	return copy;
}
