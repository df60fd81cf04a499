/*
 * The .pol grammar:
 *
 *   statement = SETTING ":" list | "guard" WORD ":" list | "include" atom | ["expect"] call ":" term
 *             | "environment" ":" variable {"," variable}
 *   variable  = WORD ["=" (STRING | NUMBER | VARIABLE)] | STRING
 *   call      = (list | "function" STRING) {"except" list | CONDITION atom}
 *   list      = term {"," term}
 *   term      = flags [".." flags]
 *   flags     = atom {"|" atom}
 *   atom      = "*" | NUMBER | STRING | REGEX | VARIABLE | SHIPPED | WORD ["(" [list] ")"]
 */
#include "policy/tools/syntax/parse.h"

#include "policy/tools/syntax/diagnostics.h"
#include "policy/tools/syntax/lexer.h"

const char *const condition_names[] = {"at", "from", "via", "in", "as", "chance", "nth", "after", "until", NULL};

static struct term *parse_list(struct lexer *lexer);

static void *expected(struct lexer *lexer, const char *what)
{
	const struct token *token = &lexer->token;

	if (token->kind == TOKEN_END_OF_LINE || token->kind == TOKEN_END_OF_TEXT)
		error_at(lexer->workspace, token->location, "expected %s before the end of the line", what);
	else if (token->kind != TOKEN_BAD)
		error_at(lexer->workspace, token->location, "expected %s, not '%.*s'", what,
		         (int)smaller(token->length, 40), token->start);
	return NULL;
}

static bool accept(struct lexer *lexer, int kind)
{
	if (lexer->token.kind != kind)
		return false;
	lexer_advance(lexer);
	return true;
}

static bool accept_word(struct lexer *lexer, const char *word)
{
	return lexer->token.kind == TOKEN_WORD && lexer->token.length == strlen(word) &&
	       strncasecmp(lexer->token.start, word, lexer->token.length) == 0 && accept(lexer, TOKEN_WORD);
}

static struct term *take_term(struct lexer *lexer, enum term_kind kind)
{
	struct term *term = term_new(lexer->workspace, kind, lexer->token.location,
	                             workspace_copy(lexer->workspace, lexer->token.start, lexer->token.length));

	lexer_advance(lexer);
	return term;
}

static struct term *parse_named(struct lexer *lexer)
{
	struct term *term = take_term(lexer, TERM_NAME);

	if (lexer->token.kind == '(' && lexer->open_parentheses > DEPTH_LIMIT) {
		error_at(lexer->workspace, lexer->token.location, "parentheses nest more than %d deep", DEPTH_LIMIT);
		return NULL;
	}
	if (!accept(lexer, '('))
		return term;
	term->kind = TERM_FORM;
	if (lexer->token.kind != ')' && !(term->children = parse_list(lexer)))
		return NULL;
	return accept(lexer, ')') ? term : expected(lexer, "',' or ')'");
}

static struct term *parse_atom(struct lexer *lexer)
{
	switch (lexer->token.kind) {
	case '*':
		return take_term(lexer, TERM_ANY);
	case TOKEN_NUMBER:
		return take_term(lexer, TERM_NUMBER);
	case TOKEN_STRING:
		return take_term(lexer, TERM_STRING);
	case TOKEN_REGEX:
		return take_term(lexer, TERM_REGEX);
	case TOKEN_VARIABLE:
		return take_term(lexer, TERM_VARIABLE);
	case TOKEN_SHIPPED:
		return take_term(lexer, TERM_SHIPPED);
	case TOKEN_WORD:
		return parse_named(lexer);
	default:
		return expected(lexer, "a name or a value");
	}
}

static struct term *parse_joined(struct lexer *lexer, struct term *(*parse_item)(struct lexer *), int separator)
{
	struct term *first = NULL, **link = &first;

	do {
		if (!(*link = parse_item(lexer)))
			return NULL;
		link = &(*link)->next;
	} while (accept(lexer, separator));
	return first;
}

static struct term *wrap(struct lexer *lexer, enum term_kind kind, struct term *children)
{
	struct term *term = term_new(lexer->workspace, kind, children->location, "");

	term->children = children;
	return term;
}

static struct term *parse_flags(struct lexer *lexer)
{
	struct term *atoms = parse_joined(lexer, parse_atom, '|');

	return atoms && atoms->next ? wrap(lexer, TERM_FLAGS, atoms) : atoms;
}

static struct term *parse_term(struct lexer *lexer)
{
	struct term *low = parse_flags(lexer);

	if (!low || !accept(lexer, TOKEN_DOTS))
		return low;
	low->next = parse_flags(lexer);
	return low->next ? wrap(lexer, TERM_RANGE, low) : NULL;
}

static struct term *parse_list(struct lexer *lexer)
{
	return parse_joined(lexer, parse_term, ',');
}

static struct term *parse_condition(struct lexer *lexer, const struct statement *statement)
{
	struct term *condition = take_term(lexer, TERM_FORM);
	struct nearest keyword = {.word = statement->subjects->text}, meant = {.word = condition->text};

	for (const char *const *name = condition_names; *name; name++) {
		if (strcasecmp(*name, condition->text) == 0)
			return (condition->children = term_is_timing(condition) ? parse_term(lexer) : parse_atom(lexer))
			               ? condition
			               : NULL;
		nearest_offer(&meant, *name);
	}
	nearest_offer(&meant, "except");
	nearest_offer(&keyword, "guard");
	nearest_offer(&keyword, "expect");
	if (keyword.best && statement->subjects->kind == TERM_NAME)
		error_unknown(lexer->workspace, statement->location, "statement", keyword);
	else if (meant.best)
		error_unknown(lexer->workspace, condition->location, "condition", meant);
	else
		error_at(lexer->workspace, condition->location, "expected ':' and an action, not '%.40s'",
		         condition->text);
	return NULL;
}

static bool parse_call_into(struct lexer *lexer, struct statement *statement)
{
	struct term **link = &statement->conditions;

	if (lexer->token.kind != TOKEN_WORD)
		return expected(lexer, "a call or a group");
	if (!(statement->subjects = parse_list(lexer)))
		return false;
	if (term_is(statement->subjects, TERM_NAME, "function") && lexer->token.kind == TOKEN_STRING) {
		statement->subjects->kind = TERM_FORM;
		statement->subjects->children = take_term(lexer, TERM_STRING);
	}
	while (lexer->token.kind == TOKEN_WORD)
		if (!statement->exceptions && accept_word(lexer, "except")) {
			if (!(statement->exceptions = parse_list(lexer)))
				return false;
		} else if ((*link = parse_condition(lexer, statement))) {
			link = &(*link)->next;
		} else {
			return false;
		}
	return true;
}

static bool parse_rule(struct lexer *lexer, struct statement *statement)
{
	if (!parse_call_into(lexer, statement))
		return false;
	if (accept(lexer, ':'))
		return lexer->token.kind == TOKEN_WORD ? (statement->value = parse_term(lexer))
		                                       : expected(lexer, "an action");

	struct nearest keyword = {.word = statement->subjects->text};
	nearest_offer(&keyword, "include");
	if (!keyword.best)
		return expected(lexer, "':' and an action");
	error_unknown(lexer->workspace, statement->location, "statement", keyword);
	return false;
}

static bool parse_setting(struct lexer *lexer, struct statement *statement, enum statement_kind kind)
{
	statement->kind = kind;
	if (!accept(lexer, ':'))
		return expected(lexer, "':'");
	return (statement->value = setting_is_list(kind) ? parse_list(lexer) : parse_term(lexer));
}

static struct term *parse_variable(struct lexer *lexer)
{
	struct term *term = parse_atom(lexer);

	if (!term || term->kind != TERM_NAME || !accept(lexer, '='))
		return term;

	int kind = lexer->token.kind;

	if (kind != TOKEN_STRING && kind != TOKEN_NUMBER && kind != TOKEN_VARIABLE)
		return expected(lexer, "a value in double quotes");
	term->kind = TERM_ASSIGNMENT;
	term->children = take_term(lexer, TERM_STRING);
	if (kind == TOKEN_VARIABLE)
		term->children->text = workspace_format(lexer->workspace, "${%s}", term->children->text);
	return term;
}

static bool parse_environment(struct lexer *lexer, struct statement *statement)
{
	statement->kind = STATEMENT_ENVIRONMENT;
	if (!accept(lexer, ':'))
		return expected(lexer, "':'");
	lexer->takes_assignments = true;
	statement->value = parse_joined(lexer, parse_variable, ',');
	lexer->takes_assignments = false;
	return statement->value;
}

static bool parse_statement(struct lexer *lexer, struct statement *statement)
{
	statement->location = lexer->token.location;
	if (accept_word(lexer, "mode"))
		return parse_setting(lexer, statement, STATEMENT_MODE);
	if (accept_word(lexer, "default"))
		return parse_setting(lexer, statement, STATEMENT_DEFAULT);
	if (accept_word(lexer, "base"))
		return parse_setting(lexer, statement, STATEMENT_BASE);
	if (accept_word(lexer, "floor"))
		return parse_setting(lexer, statement, STATEMENT_FLOOR);
	if (accept_word(lexer, "report"))
		return parse_setting(lexer, statement, STATEMENT_REPORT);
	if (accept_word(lexer, "capabilities"))
		return parse_setting(lexer, statement, STATEMENT_CAPABILITIES);
	if (accept_word(lexer, "environment"))
		return parse_environment(lexer, statement);
	if (accept_word(lexer, "private"))
		return parse_setting(lexer, statement, STATEMENT_PRIVATE);
	if (accept_word(lexer, "guard")) {
		if (lexer->token.kind != TOKEN_WORD)
			return expected(lexer, "a guard's name");
		statement->subjects = take_term(lexer, TERM_NAME);
		return parse_setting(lexer, statement, STATEMENT_GUARD);
	}
	if (accept_word(lexer, "include")) {
		statement->kind = STATEMENT_INCLUDE;
		if (lexer->token.kind != TOKEN_STRING && lexer->token.kind != TOKEN_SHIPPED)
			return expected(lexer, "<NAME> or \"FILE\"");
		return (statement->value = parse_atom(lexer));
	}
	statement->kind = accept_word(lexer, "expect") ? STATEMENT_EXPECT : STATEMENT_RULE;
	return parse_rule(lexer, statement);
}

void count_statement(struct workspace *workspace, const struct statement *statement)
{
	if (statement->kind == STATEMENT_RULE && !statement->location.source->shipped &&
	    ++workspace->rule_count > RULE_LIMIT)
		limit_at(workspace, statement->location, "the policy has more than 100,000 rules");
}

static bool at_end(struct lexer *lexer)
{
	return lexer->token.kind == TOKEN_END_OF_LINE || lexer->token.kind == TOKEN_END_OF_TEXT ||
	       expected(lexer, "the end of the line");
}

struct statement *parse_statements(struct workspace *workspace, const char *text, size_t length, struct location start)
{
	struct lexer lexer = lexer_over(workspace, text, length, start);
	struct statement *first = NULL, **link = &first;

	while (lexer.token.kind != TOKEN_END_OF_TEXT && !workspace->halted) {
		if (accept(&lexer, TOKEN_END_OF_LINE))
			continue;
		struct statement *statement = NEW(workspace, struct statement);
		if (parse_statement(&lexer, statement) && at_end(&lexer)) {
			count_statement(workspace, statement);
			*link = statement;
			link = &statement->next;
		} else {
			lexer_skip_statement(&lexer);
		}
	}
	return first;
}

struct statement *parse_source(struct workspace *workspace, const struct source *source)
{
	if (source->is_yaml)
		return parse_yaml(workspace, source);
	return parse_statements(workspace, source->text, source->length,
	                        (struct location){source, source->first_line, 1});
}

static bool nothing_follows(struct lexer *lexer)
{
	accept(lexer, TOKEN_END_OF_LINE);
	return lexer->token.kind == TOKEN_END_OF_TEXT || expected(lexer, "nothing more");
}

struct term *parse_terms(struct workspace *workspace, const char *text, struct location start)
{
	struct lexer lexer = lexer_over(workspace, text, strlen(text), start);

	lexer_advance(&lexer);
	struct term *terms = parse_list(&lexer);
	return terms && nothing_follows(&lexer) ? terms : NULL;
}

struct statement *parse_call(struct workspace *workspace, const char *text, struct location start)
{
	struct lexer lexer = lexer_over(workspace, text, strlen(text), start);
	struct statement *statement = NEW(workspace, struct statement);

	lexer_advance(&lexer);
	statement->location = lexer.token.location;
	return parse_call_into(&lexer, statement) && nothing_follows(&lexer) ? statement : NULL;
}
