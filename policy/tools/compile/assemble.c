/* Links the clauses into their chains and the index, and lays the sections out as one image. */
#include "policy/core/eval/handlers.h"
#include "policy/tools/compile/compiler.h"

#include <stdlib.h>
#include <unistd.h>

static void add_guarded(struct compiler *compiler, enum operation_id operation, unsigned access)
{
	*VECTOR_ADD(&compiler->workspace, &compiler->guarded, struct guarded) = (struct guarded){operation, access};
}

/* Whether the operation creates a name. A rule on that does not protect the file that has the name. */
static bool makes_name(enum operation_id operation)
{
	return operation == OP_link || operation == OP_rename || operation == OP_mkdir || operation == OP_mknod ||
	       operation == OP_symlink || operation == OP_bind;
}

/*
 * Lists the operations that a rule refuses by path. A link or a rename is checked against them, so that a new name
 * cannot bypass such a rule. open, execve and unlink stand for all that @path-any covers.
 */
static void choose_guarded(struct compiler *compiler)
{
	const struct tally *groups = &compiler->tallies[OP_ANY_PATH];
	bool mode_refuses = !action_permits(((struct rule *)compiler->rules.items)->action);

	for (unsigned operation = 1; operation < OP_COUNT; operation++) {
		const struct tally *tally = &compiler->tallies[operation];
		bool stands_in = operation == OP_open || operation == OP_execve || operation == OP_unlink;
		bool tests_path = tally->tests_path || (stands_in && groups->tests_path);
		bool refuses =
		        tally->refuses || (stands_in && groups->refuses) || (operation == OP_open && mode_refuses);

		if (!tests_path || !refuses || makes_name(operation))
			continue;
		if (operation == OP_open)
			add_guarded(compiler, operation, ACCESS_READ);
		add_guarded(compiler, operation, operation == OP_open ? ACCESS_WRITE : operation_access(operation));
	}
}

/* Whether two clauses give verdicts that cannot be told apart. A deny and a log name their rule, so they always can. */
static bool are_alike(const struct compiler *compiler, const struct clause *a, const struct clause *b)
{
	const struct rule *rules = compiler->rules.items, *one = &rules[a->rule], *other = &rules[b->rule];

	return a->by_access && b->by_access && a->access == b->access && a->needs == b->needs && a->call == b->call &&
	       one->action == other->action && one->result == other->result && one->origin == other->origin &&
	       one->action != ACTION_DENY && one->action != ACTION_LOG;
}

/* From the last clause to the first, so that every chain ends up in the order of the policy. */
static void link_clauses(struct compiler *compiler, struct policy_image *header)
{
	for (uint32_t index = compiler->clauses.count - 1; index > 0; index--) {
		struct clause *clause = (struct clause *)compiler->clauses.items + index;
		const struct pattern *key = &test_at(compiler, clause->key)->pattern;
		uint32_t *candidates = &header->clauses[clause->operation].first_without_key;

		if (!header->settings.guards[GUARD_EXEC] &&
		    ((struct rule *)compiler->rules.items)[clause->rule].origin == ORIGIN_EXEC_GUARD)
			continue;
		if (clause->key)
			candidates =
			        trie_value(&compiler->workspace, &compiler->index,
			                   (const char *)compiler->strings.items + key->literal, key->literal_length);
		clause->next_candidate = *candidates;
		*candidates = index;
		clause->next = header->clauses[clause->operation].first;
		header->clauses[clause->operation].first = index;

		const struct clause *next = (struct clause *)compiler->clauses.items + clause->next;

		clause->next_unlike = are_alike(compiler, clause, next) ? next->next_unlike : clause->next;
	}
}

void resize_image(struct compiler *compiler, size_t size)
{
	struct policy_image *image =
	        size + compiler->workspace.spent <= MEMORY_LIMIT ? realloc(compiler->image, size) : NULL;

	if (!image)
		longjmp(compiler->workspace.exhausted, 1);
	compiler->image = image;
	compiler->image_size = size;
}

void assemble_image(struct compiler *compiler, struct policy_settings settings)
{
	const struct {
		const struct vector *vector;
		size_t item_size;
	} sections[SECTION_COUNT] = {
	        [SECTION_RULES] = {&compiler->rules, sizeof(struct rule)},
	        [SECTION_CLAUSES] = {&compiler->clauses, sizeof(struct clause)},
	        [SECTION_TESTS] = {&compiler->tests, sizeof(struct test)},
	        [SECTION_TAILS] = {&compiler->tails, sizeof(uint16_t)},
	        [SECTION_STRINGS] = {&compiler->strings, 1},
	        [SECTION_NODES] = {&compiler->index.nodes, sizeof(struct index_node)},
	        [SECTION_LABELS] = {&compiler->index.labels, 1},
	        [SECTION_PLACES] = {&compiler->places, sizeof(struct image_place)},
	        [SECTION_GUARDED] = {&compiler->guarded, sizeof(struct guarded)},
	        [SECTION_LEADING_REGEX] = {&compiler->leading_regexes, sizeof(uint32_t)},
	        [SECTION_REGEXES] = {&compiler->serialized_regexes, 1},
	        [SECTION_HANDLERS] = {&compiler->handlers, sizeof(struct image_handler)},
	        [SECTION_HANDLER_FILES] = {&compiler->handler_bytes, 1},
	        [SECTION_HOOKS] = {&compiler->hooks, sizeof(struct image_hook)},
	        [SECTION_TRIGGERS] = {&compiler->trigger_clauses, sizeof(struct clause)},
	};
	size_t size = align_up(sizeof(struct policy_image), 16);

	resize_image(compiler, size);
	memset(compiler->image, 0, size);
	compiler->image->settings = settings;
	compiler->image->tests_types = compiler->tests_types;
	compiler->image->names_hosts = compiler->names_hosts;
	compiler->image->uses_resolver = compiler->uses_resolver;
	compiler->image->regex_count = compiler->regexes.count;
	compiler->image->counter_count = compiler->counter_count;
	compiler->image->trigger_count = compiler->trigger_count;
	for (uint32_t i = 0; i < compiler->trigger_count; i++)
		compiler->image->triggers[i] =
		        add_string(compiler, compiler->triggers[i], strlen(compiler->triggers[i]));
	choose_guarded(compiler);
	link_clauses(compiler, compiler->image);

	for (unsigned i = 0; i < SECTION_COUNT; i++) {
		if (i == SECTION_HANDLER_FILES && sections[i].vector->count)
			size = align_up(size, getpagesize());
		compiler->image->sections[i].offset = size;
		compiler->image->sections[i].count = sections[i].vector->count;
		size += align_up(sections[i].vector->count * sections[i].item_size, 16);
	}
	resize_image(compiler, size);
	for (unsigned i = 0; i < SECTION_COUNT; i++) {
		char *start = (char *)image_section(compiler->image, i);
		size_t length = sections[i].vector->count * sections[i].item_size;
		const char *end =
		        i + 1 < SECTION_COUNT ? image_section(compiler->image, i + 1) : (char *)compiler->image + size;

		if (length)
			memcpy(start, sections[i].vector->items, length);
		memset(start + length, 0, end - start - length);
	}
}
