/*
 * Compiles a rule into clauses. A rule's subjects are the calls and groups that it starts with; each gives a clause for
 * every operation that it covers and every path pattern.
 */
#include "policy/tools/compile/arguments.h"
#include "policy/tools/compile/clauses.h"
#include "policy/tools/syntax/control_characters.h"
#include "policy/tools/syntax/print.h"

#include <fcntl.h>

#define RULE_TEXT_SIZE 200

static uint32_t compile_group_pattern(struct compiler *compiler, struct term *term, const void *unused)
{
	static const struct parameter judged = {.name = "path", .kind = VALUE_PATH, .field = FIELD_JUDGED_PATH};

	(void)unused;
	return compile_argument(compiler, term, &judged);
}

static void compile_path_group(struct compiler *compiler, const struct current_rule *current, struct term *subject,
                               unsigned named)
{
	struct clause clause = {.access = named, .by_access = true, .by_group = true, .needs = NEED_PATHS};

	if (!subject->children) {
		ERROR(compiler, subject, "%s takes one or more patterns, as in %s(\"/srv/*\")", subject->text,
		      subject->text);
		return;
	}
	/* Permitting write or exec permits read, and refusing read refuses exec. */
	if (compiler->permits)
		clause.access |= ACCESS_READ | ACCESS_LOOKUP;
	else if (named & ACCESS_READ)
		clause.access |= ACCESS_EXEC;

	uint32_t path = compile_any(compiler, subject->children, compile_group_pattern, NULL);
	unsigned sockets = (clause.access & ACCESS_WRITE && !current->excepted.has[OP_bind] ? ACCESS_BIND : 0) |
	                   (clause.access & ACCESS_LOOKUP && !current->excepted.has[OP_connect] ? ACCESS_CONNECT : 0);
	struct clause common = clause;

	common.access = sockets | (current->statement->exceptions ? 0 : clause.access);
	if (common.access)
		add_alternatives(compiler, current, common, path);
	if (!current->statement->exceptions)
		return;
	for (clause.operation = 1; clause.operation < OP_COUNT; clause.operation++)
		if (operation_access(clause.operation) & clause.access)
			add_alternatives(compiler, current, clause, path);
}

/*
 * systemd's @file-system lists open_tree for its use as an O_PATH open. With other flags it makes a mount, which gives
 * files new names, so the group does not permit those.
 */
static void add_open_tree(struct compiler *compiler, const struct current_rule *current)
{
	struct test only_opens = {
	        .kind = TEST_MASK,
	        .field = FIELD_ARGUMENT + 2,
	        .bits = 32,
	        .mask = ~(uint32_t)(AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_SYMLINK_NOFOLLOW | O_CLOEXEC)};

	add_clause(compiler, current,
	           (struct clause){.operation = OP_mount,
	                           .call = CALL_open_tree,
	                           .tests = compiler->permits ? add_test(compiler, only_opens) : 0,
	                           .by_group = true});
}

static void compile_group(struct compiler *compiler, const struct current_rule *current, const struct term *subject)
{
	struct operations operations = {0};

	add_operations(compiler, subject, &operations);
	for (unsigned operation = 1; operation < OP_COUNT; operation++)
		if (operations.has[operation])
			add_clause(compiler, current, (struct clause){.operation = operation, .by_group = true});
	if (operations.has_open_tree && !operations.has[OP_mount] && !current->excepted.has_open_tree)
		add_open_tree(compiler, current);
}

/* Compiles an argument that the operation's other calls lack. It can be tested only under raw.NAME. */
static uint32_t compile_lone_argument(struct compiler *compiler, const struct signature *signature, unsigned position,
                                      struct term *argument)
{
	struct parameter parameter = signature->parameters[position];
	const char *name = signature->name->spelling.name;

	parameter.field = FIELD_ARGUMENT + position;
	uint32_t test = compile_argument(compiler, argument, &parameter);
	if (!test || signature->raw)
		return test;
	if (signature->name->call != CALL_UNKNOWN)
		ERROR(compiler, argument, "only %s itself has '%s'; write raw.%s to test it", name, parameter.name,
		      name);
	else if (!term_is(argument, TERM_NUMBER, "0"))
		WARN(compiler, argument, "the system calls of this CPU have no '%s', so it is not tested",
		     parameter.name);
	return 0;
}

/* Returns the test on the first path, and leaves the others in the clause. */
static uint32_t compile_arguments(struct compiler *compiler, const struct signature *signature, struct term *argument,
                                  struct clause *clause)
{
	struct chain chain = {0};
	uint32_t path = 0;

	compiler->needs = 0;
	for (unsigned i = 0; argument && i < signature->count; i++, argument = argument->next) {
		const struct parameter *parameter = &signature->parameters[i];
		uint32_t test = parameter->field == NO_FIELD ? compile_lone_argument(compiler, signature, i, argument)
		                                             : compile_argument(compiler, argument, parameter);

		if (parameter->kind == VALUE_PATH && !path)
			path = test;
		else
			chain_add(compiler, &chain, test);
	}
	clause->tests = chain.first;
	clause->needs = compiler->needs;
	return path;
}

/* IA-32's calls have arguments that those of 64-bit CPUs lack, so extra wildcards are accepted up to the sixth. */
static bool check_arguments(struct compiler *compiler, const struct term *subject, size_t count)
{
	size_t position = 0;

	for (const struct term *argument = subject->children; argument; argument = argument->next, position++)
		if (position >= count && (argument->kind != TERM_ANY || position == CALL_ARGUMENTS))
			return check_count(compiler, subject, 0, count);
	return true;
}

/* The one operation that ipc(NUMBER, ...) stands for, or OP_UNKNOWN if it stands for all. */
static enum operation_id ipc_operation(struct compiler *compiler, struct term *first)
{
	static const uint16_t operations[] = {[1] = OP_semop,   [2] = OP_semget,  [3] = OP_semctl,  [4] = OP_semop,
	                                      [11] = OP_msgsnd, [12] = OP_msgrcv, [13] = OP_msgget, [14] = OP_msgctl,
	                                      [21] = OP_shmat,  [22] = OP_shmdt,  [23] = OP_shmget, [24] = OP_shmctl};
	int64_t number;

	if (!first || first->kind == TERM_ANY || !value_integer(compiler, first, FAMILY_NONE, &number))
		return OP_UNKNOWN;
	/* The upper half is a version. */
	number &= UINT16_MAX;
	if (number < (int64_t)COUNT(operations) && operations[number])
		return operations[number];
	ERROR(compiler, first, "ipc has no call of this number");
	return OP_UNKNOWN;
}

static void compile_ipc(struct compiler *compiler, const struct current_rule *current,
                        const struct signature *signature, struct term *first)
{
	enum operation_id only = ipc_operation(compiler, first);
	unsigned position = 1;

	for (struct term *argument = first ? first->next : NULL; argument && position < signature->count;
	     argument = argument->next)
		compile_lone_argument(compiler, signature, position++, argument);
	for (const uint16_t *operation = name_covers(signature->name); *operation; operation++)
		if (!only || only == *operation)
			add_clause(compiler, current, (struct clause){.operation = *operation});
}

static void compile_call(struct compiler *compiler, struct current_rule *current, struct term *subject)
{
	struct signature signature = find_call(compiler, subject);

	if (!signature.name || (!check_arguments(compiler, subject, signature.count) && !signature.count))
		return;

	const uint16_t *covers = name_covers(signature.name);

	compiler->operation = covers[0];
	current->subject.call = signature.name->call;
	current->subject.is_part = covers[1];
	if (strcasecmp(subject->text, "ipc") == 0) {
		compile_ipc(compiler, current, &signature, subject->children);
		return;
	}

	unsigned errors = compiler->workspace.error_count;
	struct clause clause = {.call = signature.raw ? signature.name->call : CALL_UNKNOWN};
	uint32_t path = compile_arguments(compiler, &signature, subject->children, &clause);
	bool is_multiplexer = strcasecmp(subject->text, "socketcall") == 0;

	if (covers[0] == OP_open)
		clause.access = open_access(compiler, clause.tests);
	if (covers[0] == OP_open && compiler->permits && path && !clause.tests && signature.name->call != CALL_creat &&
	    errors == compiler->workspace.error_count)
		WARN(compiler, subject,
		     "this also permits writing, creating and truncating; if reading is meant, give the flags as "
		     "readonly");
	if (is_multiplexer && compiler->permits)
		WARN(compiler, subject,
		     "an allowed socketcall also allows the calls that use a socket, such as connect and bind, to any "
		     "address");

	for (size_t i = 0; covers[i]; i++) {
		/*
		 * socketcall's arguments are those of socket, its first operation. A rule that permits it permits the
		 * other operations whatever their arguments.
		 */
		if (i && is_multiplexer && compiler->permits)
			clause.tests = 0;
		if (i && is_multiplexer && clause.tests)
			break;
		clause.operation = covers[i];
		/* newfstatat covers fstat, which has no path to match. */
		if (!path || operation_access(covers[i]))
			add_alternatives(compiler, current, clause, path);
	}
}

static uint32_t add_rule(struct compiler *compiler, const struct statement *statement, struct verdict verdict,
                         uint32_t conditions)
{
	struct workspace *workspace = &compiler->workspace;
	const char *file = statement->location.source->name;
	uint32_t *name = trie_value(workspace, &compiler->file_names, file, strlen(file));

	if (!*name) {
		const char *shown = escaped_copy(workspace, file);

		*name = add_string(compiler, shown, strlen(shown));
	}
	*VECTOR_ADD(workspace, &compiler->rules, struct rule) = (struct rule){
	        .result = verdict.result,
	        .file = *name,
	        .line = statement->location.line,
	        .conditions = conditions,
	        .action = verdict.action,
	        .origin = compiler->origin,
	};
	*VECTOR_ADD(workspace, &compiler->written_rules, struct written_rule) =
	        (struct written_rule){.statement = statement, .include = compiler->include};
	return compiler->rules.count - 1;
}

const char *quote_statement(struct compiler *compiler, const struct statement *statement, size_t limit)
{
	char buffer[PATH_MAX];
	struct text text = text_over(buffer, smaller(limit, sizeof buffer));

	print_statement(&text, statement, true);
	if (text.cut)
		memcpy(buffer + text.length - 3, "...", 4);
	return workspace_copy(&compiler->workspace, buffer, text.length);
}

/* Stores the rule's text in the image, for the message that a refusal prints. */
static void keep_text(struct compiler *compiler, const struct current_rule *current)
{
	const char *text = quote_statement(compiler, current->statement, RULE_TEXT_SIZE);

	((struct rule *)compiler->rules.items)[current->rule].text = add_string(compiler, text, strlen(text));
}

/* It is compiled as a refusal would be, since naming a path after `until` grants nothing on the way to it. */
void compile_trigger_call(struct compiler *compiler, const struct statement *rule, struct term *call, uint32_t trigger)
{
	struct current_rule current = {.statement = rule, .rule = trigger};

	compiler->is_trigger = true;
	compiler->permits = compiler->protects = false;
	if (call->text[0] == '@')
		compile_group(compiler, &current, call);
	else
		compile_call(compiler, &current, call);
	compiler->is_trigger = false;
	compiler->permits = true;
}

void compile_rule(struct compiler *compiler, const struct statement *statement)
{
	struct verdict verdict = compile_action(compiler, statement->value);
	struct current_rule current = {.statement = statement};

	compiler->permits = action_permits(verdict.action);
	uint32_t conditions = unless_handled(compiler, verdict, compile_conditions(compiler, statement->conditions));
	conditions = compile_until(compiler, statement, conditions);
	conditions = compile_timing(compiler, statement->conditions, conditions);
	current.conditional = conditions;
	current.is_timed = test_at(compiler, conditions)->kind == TEST_TIMING;
	compiler->protects = verdict.action < ACTION_HANDLER && !current.is_timed;
	current.rule = add_rule(compiler, statement, verdict, conditions);
	if (is_hook(statement)) {
		compile_hook(compiler, statement, current.rule);
		keep_text(compiler, &current);
		return;
	}
	for (const struct term *term = statement->exceptions; term && !compiler->workspace.halted; term = term->next)
		add_operations(compiler, term, &current.excepted);

	for (struct term *subject = statement->subjects; subject && !compiler->workspace.halted;
	     subject = subject->next) {
		bool is_group = term_is_named(subject) && subject->text[0] == '@';
		unsigned access = is_group ? path_group_access(subject->text) : 0;

		current.subject = (struct refusal){.subject = subject,
		                                   .access = access,
		                                   .is_part = is_group && (!access || statement->exceptions)};
		if (access)
			compile_path_group(compiler, &current, subject, access);
		else if (is_group)
			compile_group(compiler, &current, subject);
		else
			compile_call(compiler, &current, subject);
		if (!is_group && subject->kind == TERM_NAME && subject->next && subject->next->children &&
		    !subject->next->next && subject->next->children->kind == TERM_STRING)
			WARN(compiler, subject,
			     "%s has no arguments here, so it matches every call; the arguments of %s apply to that "
			     "name alone",
			     subject->text, subject->next->text);
	}
	if (verdict.action != ACTION_ALLOW)
		keep_text(compiler, &current);
}
