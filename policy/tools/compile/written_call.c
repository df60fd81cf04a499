/* Reads a written call, and lays its arguments out in memory as a program would. */
#include "policy/tools/compile/written_call.h"

#include "policy/describe/families.h"
#include "policy/tools/compile/arguments.h"
#include "policy/tools/compile/hosts.h"
#include "policy/tools/compile/literal_paths.h"
#include "policy/tools/compile/subjects.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <netinet/in.h>
#include <sys/un.h>
#include <unistd.h>

#define IA32_PAGE_SHIFT 12
#define XATTR_ARGUMENTS_SIZE 16

/* The call as it is being laid out. */
struct layout {
	struct compiler *compiler;
	struct written_call *written;
	const struct spelling *spelling;
	uint64_t flags; /* flags that are passed in a structure */
	struct address *address;
};

static const struct parameter port_parameter = {.name = "port", .bits = 16};

static void read_host(struct compiler *compiler, struct term *host, struct address *address)
{
	const char *name = read_host_name(compiler, host, false);
	uint64_t port = 0;

	if (name && (!host->next || value_for(compiler, host->next, &port_parameter, &port)))
		*address = address_for_host(name, port);
}

static void read_inet(struct compiler *compiler, struct term *host, struct address *address)
{
	struct sockaddr_in6 six = {.sin6_family = AF_INET6};
	uint64_t port = 0;
	uint32_t bits;

	if (!read_network(compiler, host, six.sin6_addr.s6_addr, &bits) ||
	    (host->next && !value_for(compiler, host->next, &port_parameter, &port)))
		return;
	if (bits != 128)
		ERROR(compiler, host, "a call names one address, not a network");
	six.sin6_port = htons(port);

	struct sockaddr_in four = {AF_INET, six.sin6_port, {six.sin6_addr.s6_addr32[3]}, {0}};
	bool is_six = strchr(value_string(compiler, host), ':');
	address->length = is_six ? sizeof six : sizeof four;
	memcpy(&address->bytes, is_six ? (void *)&six : (void *)&four, address->length);
}

static void read_unix(struct compiler *compiler, struct term *term, struct address *address)
{
	struct sockaddr_un *local = (struct sockaddr_un *)&address->bytes;
	size_t length;
	const char *name = value_bytes(compiler, term, &length);

	if (name && length > sizeof local->sun_path)
		ERROR(compiler, term, "a socket's name has at most %zu bytes", sizeof local->sun_path);
	if (!name || length > sizeof local->sun_path)
		return;
	local->sun_family = AF_UNIX;
	memcpy(local->sun_path, name, length);
	if (name[0] == '@')
		local->sun_path[0] = '\0';
	address->length = offsetof(struct sockaddr_un, sun_path) + length;
}

static void read_address(struct layout *layout, struct term *term)
{
	static const struct parameter family_parameter = {.name = "family", .bits = 16, .family = FAMILY_ADDRESS};
	struct compiler *compiler = layout->compiler;
	struct address *address = layout->address = NEW(&compiler->workspace, struct address);
	bool is_inet = term_is(term, TERM_FORM, "inet"), is_unix = term_is(term, TERM_FORM, "unix");
	bool is_host = term_is(term, TERM_FORM, "host");
	uint64_t family;

	layout->written->address = address;
	if (!is_inet && !is_host && !is_unix && !term_is(term, TERM_FORM, "family"))
		ERROR(compiler, term, "expected inet(...), host(...), unix(...) or family(...)");
	else if (!check_count(compiler, term, 1, is_inet || is_host ? 2 : 1))
		return;
	else if (is_host)
		read_host(compiler, term->children, address);
	else if (is_inet)
		read_inet(compiler, term->children, address);
	else if (is_unix)
		read_unix(compiler, term->children, address);
	else if (value_for(compiler, term->children, &family_parameter, &family))
		*address = (struct address){.length = sizeof(struct sockaddr_in6), .bytes.ss_family = family};
}

static uint64_t read_argv(struct layout *layout, struct term *form)
{
	struct compiler *compiler = layout->compiler;
	const char **argv = workspace_take(&compiler->workspace, (term_count(form->children) + 1) * sizeof *argv);

	layout->written->argv = argv;
	if (!term_is(form, TERM_FORM, "argv"))
		ERROR(compiler, form, "expected argv(...)");
	else
		for (struct term *word = form->children; word; word = word->next)
			*argv++ = value_string(compiler, word);
	return (uintptr_t)layout->written->argv;
}

static uint64_t read_value(struct layout *layout, struct term *term, const struct parameter *parameter)
{
	uint64_t value = 0;

	if (term_is(term, TERM_NAME, "null") || term_is(term, TERM_NUMBER, "0") ||
	    (term_is(term, TERM_NAME, "readonly") && parameter->family == FAMILY_OPEN))
		return 0;
	if (parameter->kind == VALUE_PATH || parameter->kind == VALUE_STRING)
		return (uintptr_t)value_string(layout->compiler, term);
	if (parameter->kind == VALUE_ARGV)
		return read_argv(layout, term);
	if (parameter->kind == VALUE_ADDRESS ||
	    (layout->spelling->operation == OP_sendmsg && parameter->kind == VALUE_POINTER)) {
		read_address(layout, term);
		return (uintptr_t)&layout->address->bytes;
	}
	if (term->kind == TERM_STRING && parameter->kind == VALUE_POINTER)
		return (uintptr_t)value_string(layout->compiler, term);
	if (term->kind == TERM_STRING && parameter->kind == VALUE_FD && operation_access(layout->spelling->operation) &&
	    parameter->field == spelling_arguments(layout->spelling)[0].field) {
		layout->written->opened = value_string(layout->compiler, term);
		return 0;
	}
	return value_for(layout->compiler, term, parameter, &value) ? parameter_value(parameter, value) : 0;
}

/* Stores an argument where the real call takes it, which may differ from the written order on this CPU. */
static void place_value(struct layout *layout, const struct signature *signature, unsigned position, uint64_t value)
{
	uint8_t field = signature->parameters[position].field;

	for (unsigned i = 0; i < layout->spelling->count; i++)
		if (field == NO_FIELD ? i == position && signature->name->call
		                      : spelling_arguments(layout->spelling)[i].field == field) {
			layout->written->arguments[i] = value;
			return;
		}
	if (layout->written->call == CALL_mmap)
		layout->written->arguments[5] = value << IA32_PAGE_SHIFT;
	else
		layout->flags = value;
}

static bool is_directory(const struct parameter *parameters, unsigned count, unsigned position)
{
	return position + 1 < count && parameters[position].kind == VALUE_FD &&
	       parameters[position + 1].kind == VALUE_PATH;
}

/* An argument that is not given is 0, except that a path is "/" and a directory descriptor is AT_FDCWD. */
static void read_arguments(struct layout *layout, const struct signature *signature, struct term *term)
{
	const struct spelling *spelling = layout->spelling;

	for (unsigned i = 0; i < spelling->count; i++)
		if (spelling_arguments(spelling)[i].kind == VALUE_PATH)
			layout->written->arguments[i] = (uintptr_t) "/";
		else if (is_directory(spelling_arguments(spelling), spelling->count, i))
			layout->written->arguments[i] = AT_FDCWD;

	for (unsigned i = 0; term; i++, term = term->next) {
		/* Messages leave AT_FDCWD out, and a call may be copied from one. */
		i += term->kind == TERM_STRING && is_directory(signature->parameters, signature->count, i);
		if (i >= signature->count) {
			ERROR(layout->compiler, term, "too many arguments: %s takes %u", spelling->name,
			      signature->count);
			return;
		}
		if (term->kind != TERM_ANY)
			place_value(layout, signature, i, read_value(layout, term, &signature->parameters[i]));
	}
}

static void *point_at_structure(struct layout *layout, size_t size)
{
	void *structure = workspace_take(&layout->compiler->workspace, size);

	layout->written->arguments[layout->spelling->count - 2] = (uintptr_t)structure;
	layout->written->arguments[layout->spelling->count - 1] = size;
	return structure;
}

/* Every pointer that request_read() follows must point into our memory. */
static void lay_out_structures(struct layout *layout)
{
	uint64_t *arguments = layout->written->arguments;
	enum call_id call = layout->written->call;

	if (call == CALL_openat2) {
		((struct open_how *)point_at_structure(layout, sizeof(struct open_how)))->flags = layout->flags;
	} else if (call == CALL_clone3) {
		*(struct clone_args *)point_at_structure(layout, sizeof(struct clone_args)) = (struct clone_args){
		        .flags = layout->flags & ~CLONE_SIGNAL_BITS, .exit_signal = layout->flags & CLONE_SIGNAL_BITS};
	} else if (call == CALL_setxattrat || call == CALL_getxattrat) {
		point_at_structure(layout, XATTR_ARGUMENTS_SIZE);
	} else if (layout->spelling->operation == OP_sendmsg) {
		struct msghdr *message = NEW(&layout->compiler->workspace, struct msghdr);

		if (layout->address)
			*message = (struct msghdr){.msg_name = &layout->address->bytes,
			                           .msg_namelen = layout->address->length};
		arguments[1] = (uintptr_t)message;
		arguments[2] += call == CALL_sendmmsg && !arguments[2];
	} else if (layout->address) {
		arguments[layout->spelling->count - 1] = layout->address->length;
	}
}

static char *resolved(struct compiler *compiler, char *name)
{
	if (!name || name[0] != '/')
		return name;

	struct bytes target = resolve_literal(compiler, (struct bytes){name, strlen(name)}, false, false).target;
	return workspace_copy(&compiler->workspace, target.start, target.length);
}

static void read_condition(struct compiler *compiler, const struct term *condition, struct written_call *written)
{
	struct term *value = condition->children;

	if (term_is(condition, TERM_FORM, "as")) {
		compile_user(compiler, value, &written->user);
	} else if (term_is(condition, TERM_FORM, "nth")) {
		(void)!compile_ordinal(compiler, value, &written->ordinal);
	} else if (term_is(condition, TERM_FORM, "after") && term_is_named(value)) {
		/* The rule with that `until` may follow an expectation, so those wait for settle_expectations(). */
		written->fired |= compiler->image ? triggers_written(compiler, condition) : 0;
	} else if (term_is(condition, TERM_FORM, "until")) {
		ERROR(compiler, condition, "'until' is for rules; say that the call has been made with 'after CALL'");
	} else if (term_is_timing(condition)) {
		ERROR(compiler, condition, "'%s' is for rules; say which call this is with 'nth N'", condition->text);
	} else if (term_is(condition, TERM_FORM, "in")) {
		written->program = resolved(compiler, value_string(compiler, value));
	} else if (term_is(condition, TERM_FORM, "at") && term_is(value, TERM_NAME, "loader")) {
		written->in_loader = true;
	} else if (term_is(condition, TERM_FORM, "at") && term_is(value, TERM_NAME, "handler")) {
		written->in_handler = true;
	} else {
		struct written_frame *frame = NEW(&compiler->workspace, struct written_frame);
		char *object = value_string(compiler, value);

		if (!object)
			return;
		frame->relation = term_is(condition, TERM_FORM, "at")     ? RELATION_AT
		                  : term_is(condition, TERM_FORM, "from") ? RELATION_FROM
		                                                          : RELATION_VIA;
		frame->place = split_place(object);
		frame->object = resolved(compiler, object);
		frame->next = written->frames;
		written->frames = frame;
	}
}

static bool read_hook(struct compiler *compiler, const struct statement *statement, struct written_call *written)
{
	char *object;

	written->is_hook = hook_subject(compiler, statement, &object, &written->symbol);
	written->object = resolved(compiler, object);
	return written->is_hook;
}

static bool read_call(struct compiler *compiler, const struct statement *statement, struct written_call *written)
{
	struct term *subject = statement->subjects;

	if (subject->next || statement->exceptions || subject->text[0] == '@') {
		ERROR(compiler, subject, "expected one call, with plain values as its arguments");
		return false;
	}
	struct signature signature = find_call(compiler, subject);
	if (!signature.name)
		return false;

	enum call_id call = signature.name->call ?: operation_info(name_covers(signature.name)[0])->classic;
	struct layout layout = {.compiler = compiler, .written = written, .spelling = call_spelling(call)};
	written->call = call;
	read_arguments(&layout, &signature, subject->children);
	lay_out_structures(&layout);
	return true;
}

bool compile_written_call(struct compiler *compiler, const struct statement *statement, struct written_call *written)
{
	unsigned errors = compiler->workspace.error_count;

	*written = (struct written_call){.program = "", .user = geteuid(), .ordinal = 1};
	if (!(is_hook(statement) ? read_hook : read_call)(compiler, statement, written))
		return false;
	for (const struct term *condition = statement->conditions; condition; condition = condition->next)
		read_condition(compiler, condition, written);
	return compiler->workspace.error_count == errors;
}

void compile_expectation(struct compiler *compiler, const struct statement *statement)
{
	struct expectation expectation = {.statement = statement,
	                                  .verdict = compile_action(compiler, statement->value)};

	if (compile_written_call(compiler, statement, &expectation.written))
		*VECTOR_ADD(&compiler->workspace, &compiler->expectations, struct expectation) = expectation;
}

void settle_expectations(struct compiler *compiler)
{
	struct expectation *all = compiler->expectations.items;

	for (uint32_t i = 0; i < compiler->expectations.count; i++)
		all[i].written.fired = triggers_written(compiler, all[i].statement->conditions);
}
