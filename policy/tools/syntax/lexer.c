#include "policy/tools/syntax/lexer.h"

#include "policy/tools/syntax/diagnostics.h"

#include <ctype.h>
#include <string.h>

struct lexer lexer_over(struct workspace *workspace, const char *text, size_t length, struct location start)
{
	return (struct lexer){workspace, text, text + length, start, {.kind = TOKEN_END_OF_LINE}, 0, false};
}

static void move_to(struct lexer *lexer, const char *to)
{
	for (; lexer->at < to; lexer->at++)
		if (*lexer->at == '\n') {
			lexer->location.line++;
			lexer->location.column = 1;
		} else if ((*lexer->at & 0xc0) != 0x80) {
			lexer->location.column++;
		}
}

static const char *line_end(const struct lexer *lexer)
{
	const char *end = memchr(lexer->at, '\n', lexer->end - lexer->at);

	return end ? end : lexer->end;
}

/* No-break spaces come with text that is pasted from a web page. */
static const char *after_blanks(const char *at)
{
	for (;; at++)
		if (at[0] == '\xc2' && at[1] == '\xa0')
			at++;
		else if (*at != ' ' && *at != '\t' && *at != '\f' && *at != '\r')
			return at;
}

/* Returns whether the comment ends a statement, as a line break in its place would. */
static bool skip_block_comment(struct lexer *lexer)
{
	const char *close = memmem(lexer->at + 2, lexer->end - lexer->at - 2, "*/", 2);
	uint32_t line = lexer->location.line;

	if (!close) {
		lexer->workspace->muted = false;
		error_at(lexer->workspace, lexer->location, "this comment has no closing */");
	}
	move_to(lexer, close ? close + 2 : lexer->end);
	return lexer->location.line != line && !lexer->open_parentheses;
}

/* Returns whether a line ended. A line continues after a backslash, a comma, a | or an opening parenthesis. */
static bool skip_space(struct lexer *lexer)
{
	int last = lexer->token.kind;
	bool goes_on = last == ',' || last == '|' || last == '(' || last == TOKEN_END_OF_LINE;

	for (;;) {
		move_to(lexer, after_blanks(lexer->at));
		const char *at = lexer->at;

		if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
			move_to(lexer, line_end(lexer));
		} else if (at[0] == '/' && at[1] == '*') {
			if (skip_block_comment(lexer) && !goes_on)
				return true;
		} else if (*at == '\\' && *after_blanks(at + 1) == '\n') {
			move_to(lexer, after_blanks(at + 1) + 1);
		} else if (*at == '\n') {
			lexer->token.location = lexer->location;
			move_to(lexer, at + 1);
			if (!goes_on && !(lexer->open_parentheses && *after_blanks(lexer->at) == ')'))
				return true;
		} else {
			return false;
		}
	}
}

static bool is_word_character(char c)
{
	return isalnum((uint8_t)c) || c == '_';
}

/* A word may hold a dot or a hyphen, as raw.open and @basic-io do, but not the two dots of A..B. */
static const char *word_end(const char *at)
{
	while (is_word_character(*at) || ((*at == '-' || *at == '.') && is_word_character(at[1])))
		at++;
	return at;
}

static void take(struct lexer *lexer, int kind, const char *start, const char *end, size_t closing)
{
	lexer->token.kind = kind;
	lexer->token.start = start;
	lexer->token.length = end - start;
	move_to(lexer, end + closing);
}

/* The rest of the line cannot be trusted to be tokens: in open(/etc/ *), a comment would seem to start. */
static void refuse(struct lexer *lexer, const char *message)
{
	const char *end = line_end(lexer), *last = end;

	error_at(lexer->workspace, lexer->location, "%s", message);
	while (last > lexer->at + 1 && isblank((uint8_t)last[-1]))
		last--;
	take(lexer, TOKEN_BAD, lexer->at, last > lexer->at + 1 && strchr("\\,|", last[-1]) ? last - 1 : end, 0);
}

static bool is_curly_quote(const char *at)
{
	return at[0] == '\xe2' && at[1] == '\x80' && (at[2] & 0xf8) == 0x98;
}

static void take_string(struct lexer *lexer, int kind, const char *start)
{
	const char *at = start;
	bool curly = false;

	for (; *at && *at != '"' && *at != '\n'; at += at[0] == '\\' && at[1] && at[1] != '\n' ? 2 : 1)
		curly |= is_curly_quote(at);
	if (*at == '"')
		take(lexer, kind, start, at, 1);
	else if (curly)
		refuse(lexer, "this string ends with a curly quote; use a straight one (\")");
	else
		refuse(lexer, "unterminated string: it has no closing quote on this line");
}

static void take_bracketed(struct lexer *lexer, int kind, const char *start, char closing, const char *complaint)
{
	const char *end = word_end(start);

	/* As in <profiles/make>. */
	while (kind == TOKEN_SHIPPED && end > start && *end == '/' && is_word_character(end[1]))
		end = word_end(end + 1);
	if (end > start && *end == closing)
		take(lexer, kind, start, end, 1);
	else
		refuse(lexer, complaint);
}

static void refuse_character(struct lexer *lexer)
{
	uint8_t c = *lexer->at;
	char message[64];

	if (is_curly_quote(lexer->at) || (c >= 0x91 && c <= 0x94)) /* in UTF-8, or in Windows-1252 */
		refuse(lexer, "curly quotes do not make a string; use straight ones (\")");
	else if (c == '\'')
		refuse(lexer, "a string goes in double quotes");
	else if (c == '/')
		refuse(lexer, "a path goes in double quotes");
	else if (c >= 0x80)
		refuse(lexer, "unexpected character: outside strings and comments, a policy is ASCII");
	else if (c == '$')
		refuse(lexer, "a variable is written ${NAME}");
	else {
		snprintf(message, sizeof message, isprint(c) ? "unexpected '%c'" : "unexpected byte 0x%02x", c);
		refuse(lexer, message);
	}
}

static void take_token(struct lexer *lexer)
{
	const char *at = lexer->at;

	if (at == lexer->end)
		take(lexer, TOKEN_END_OF_TEXT, at, at, 0);
	else if (*at == '"')
		take_string(lexer, TOKEN_STRING, at + 1);
	else if (tolower((uint8_t)at[0]) == 'r' && tolower((uint8_t)at[1]) == 'e' && at[2] == '"')
		take_string(lexer, TOKEN_REGEX, at + 3);
	else if (isdigit((uint8_t)at[*at == '-']))
		take(lexer, TOKEN_NUMBER, at, word_end(at + 1), 0);
	else if (is_word_character(at[*at == '@']))
		take(lexer, TOKEN_WORD, at, word_end(at + 1), 0);
	else if (at[0] == '$' && at[1] == '{')
		take_bracketed(lexer, TOKEN_VARIABLE, at + 2, '}', "a variable is written ${NAME}");
	else if (*at == '<')
		take_bracketed(lexer, TOKEN_SHIPPED, at + 1, '>', "a shipped include is written <NAME>");
	else if (at[0] == '.' && at[1] == '.')
		take(lexer, TOKEN_DOTS, at, at + 2, 0);
	else if (*at == ';')
		take(lexer, TOKEN_END_OF_LINE, at, at + 1, 0);
	else if (*at && (strchr("(),:|*", *at) || (*at == '=' && lexer->takes_assignments)))
		take(lexer, *at, at, at + 1, 0);
	else
		refuse_character(lexer);
}

void lexer_advance(struct lexer *lexer)
{
	lexer->token.location = lexer->location;
	if (skip_space(lexer)) {
		lexer->token.kind = TOKEN_END_OF_LINE;
	} else {
		lexer->token.location = lexer->location;
		take_token(lexer);
	}
	if (lexer->token.kind == '(')
		lexer->open_parentheses++;
	else if (lexer->token.kind == ')' && lexer->open_parentheses)
		lexer->open_parentheses--;
	else if (lexer->token.kind == TOKEN_END_OF_LINE)
		lexer->open_parentheses = 0;
}

void lexer_skip_statement(struct lexer *lexer)
{
	lexer->workspace->muted = true;
	while (lexer->token.kind != TOKEN_END_OF_LINE && lexer->token.kind != TOKEN_END_OF_TEXT)
		lexer_advance(lexer);
	lexer->workspace->muted = false;
}
