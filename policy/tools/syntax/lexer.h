/* Cuts .pol text into tokens. Comments and continued lines end here, and the parser never sees them. */
#pragma once

#include "policy/tools/syntax/source.h"

/* Besides these, each of ( ) , : | * is its own kind. */
enum token_kind {
	TOKEN_END_OF_TEXT = 256,
	TOKEN_END_OF_LINE,
	TOKEN_WORD,
	TOKEN_NUMBER,
	TOKEN_VARIABLE,
	TOKEN_STRING,
	TOKEN_REGEX,
	TOKEN_SHIPPED,
	TOKEN_DOTS,
	TOKEN_BAD, /* reported already */
};

struct token {
	int kind;
	struct location location;
	const char *start; /* within the quotes or brackets, if it has any */
	size_t length;
};

struct lexer {
	struct workspace *workspace;
	const char *at, *end;
	struct location location;
	struct token token;
	unsigned open_parentheses;
	bool takes_assignments; /* elsewhere = is no token */
};

/* The text ends with a NUL. The first token comes with the first lexer_advance(). */
struct lexer lexer_over(struct workspace *workspace, const char *text, size_t length, struct location start);
void lexer_advance(struct lexer *lexer);
/* After an error: moves to the end of the statement, and reports nothing on the way. */
void lexer_skip_statement(struct lexer *lexer);
