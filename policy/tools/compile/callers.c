/* Compiles the conditions on who makes a call: at, from, via, in and as. */
#include "policy/tools/compile/arguments.h"

#include <pwd.h>
#include <stdlib.h>

struct place split_place(char *string)
{
	char *slash = strrchr(string, '/'), *name = slash ? slash + 1 : string;
	char *colon = strchr(name, ':'), *plus = strrchr(name, '+'), *end;
	struct place place = {0};

	if (colon) {
		*colon = '\0';
		place.symbol = colon + 1;
	} else if (plus && strncasecmp(plus, "+0x", 3) == 0) {
		place.offset = strtoull(plus + 1, &end, 16);
		place.has_offset = !*end;
		if (place.has_offset)
			*plus = '\0';
	}
	return place;
}

static bool has_slash(struct units units)
{
	for (size_t i = 0; i < units.count; i++)
		if (units.items[i] == '/')
			return true;
	return false;
}

/*
 * Compiles a file's name, or its path if there is a slash. It is compiled as if negated, because naming a caller grants
 * nothing: the directories above it must not be marked as leading to a permitted path.
 */
static struct chain compile_object(struct compiler *compiler, const struct term *term, struct units units)
{
	bool negated = compiler->negated;
	struct chain chain = {0};

	if (!has_slash(units)) {
		chain_add(compiler, &chain,
		          compile_pattern(compiler, term, units, (struct test){.field = FIELD_PROGRAM_NAME}));
		return chain;
	}
	compiler->negated = true;
	chain = compile_path(compiler, term, units, (struct test){.field = FIELD_PROGRAM});
	compiler->negated = negated;
	return chain;
}

static bool add_place(struct compiler *compiler, struct term *term, char *string)
{
	struct units units = value_units(compiler, term);
	struct place place = split_place(string);

	units.count = strlen(string);
	if (!units.count || strcasestr(string, "+0x") ||
	    (place.symbol && (!*place.symbol || strchr(place.symbol, '*') || strcasestr(place.symbol, "+0x")))) {
		ERROR(compiler, term,
		      "a place is \"OBJECT\", \"OBJECT:SYMBOL\" or \"OBJECT+0xOFFSET\", and only OBJECT is a pattern");
		return false;
	}

	struct image_place stored = {
	        .offset = place.offset, .has_offset = place.has_offset, .by_path = has_slash(units)};
	stored.patterns = compile_object(compiler, term, units).first;
	stored.symbol = place.symbol ? add_string(compiler, place.symbol, strlen(place.symbol)) : 0;
	*VECTOR_ADD(&compiler->workspace, &compiler->places, struct image_place) = stored;
	return true;
}

uint32_t compile_place_number(struct compiler *compiler, struct term *term)
{
	char *string = value_string(compiler, term);

	if (!string)
		return 0;
	const char *key = value_expanded(compiler, term);
	uint32_t *number = trie_value(&compiler->workspace, &compiler->place_names, key, strlen(key));
	if (!*number && add_place(compiler, term, string))
		*number = compiler->places.count;
	return *number - 1;
}

static uint32_t compile_place(struct compiler *compiler, struct term *term, const void *context)
{
	enum relation relation = *(const enum relation *)context;

	if (relation == RELATION_AT && term_is(term, TERM_NAME, "loader"))
		return add_test(compiler, (struct test){.kind = TEST_LOADER});
	if (relation == RELATION_AT && term_is(term, TERM_NAME, "handler"))
		return add_test(compiler, (struct test){.kind = TEST_IN_HANDLER});

	uint32_t place = compile_place_number(compiler, term);
	return add_test(compiler, (struct test){.kind = TEST_CALLER, .field = relation, .operand = place});
}

static uint32_t compile_program(struct compiler *compiler, struct term *term, const void *unused)
{
	(void)unused;
	if (term->kind == TERM_REGEX)
		return compile_regex(compiler, term, (struct test){.field = FIELD_PROGRAM});

	struct units units = value_units(compiler, term);
	return units.items ? chain_close(compiler, compile_object(compiler, term, units), TEST_ANY) : 0;
}

bool compile_user(struct compiler *compiler, struct term *term, uint32_t *user)
{
	const char *name =
	        term->kind == TERM_NAME || term->kind == TERM_NUMBER ? term->text : value_string(compiler, term);
	char *end;

	if (!name)
		return false;
	unsigned long long number = strtoull(name, &end, 10);
	*user = number;
	if (*name >= '0' && *name <= '9' && !*end && number < UINT32_MAX)
		return true;

	uint32_t *known = trie_value(&compiler->workspace, &compiler->user_names, name, strlen(name));
	const struct passwd *entry = *known ? NULL : getpwnam(name);

	if (entry)
		*known = entry->pw_uid + 1;
	else if (!*known && !compiler->for_syntax)
		ERROR(compiler, term, "there is no user '%.60s' on this host", name);
	*user = *known - 1;
	return *known;
}

static uint32_t compile_user_test(struct compiler *compiler, struct term *term, const void *unused)
{
	uint32_t user;

	(void)unused;
	return compile_user(compiler, term, &user)
	               ? add_test(compiler, (struct test){.kind = TEST_USER, .operand = user})
	               : 0;
}

uint32_t compile_conditions(struct compiler *compiler, const struct term *conditions)
{
	/* The cheapest first: the last two walk the stack. */
	static const struct {
		const char *name;
		compile_leaf *leaf;
		enum relation relation;
	} kinds[] = {
	        {"in", compile_program, 0},           {"at", compile_place, RELATION_AT},
	        {"as", compile_user_test, 0},         {"from", compile_place, RELATION_FROM},
	        {"via", compile_place, RELATION_VIA},
	};
	struct chain chain = {0};

	for (size_t i = 0; conditions && i < COUNT(kinds); i++)
		for (const struct term *condition = conditions; condition; condition = condition->next)
			if (term_is(condition, TERM_FORM, kinds[i].name))
				chain_add(compiler, &chain,
				          compile_logic(compiler, condition->children, kinds[i].leaf,
				                        &kinds[i].relation));
	return chain.first;
}
