/* Regular expressions are compiled here, and travel in the image as PCRE2 serializes them. */
#include "policy/core/eval/regex.h"
#include "policy/tools/compile/values.h"

#define REGEX_BYTES_LIMIT (16 << 20)

/* Paths and strings are matched as bytes, so an expression may not ask for Unicode. */
#define OPTIONS (PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_UTF | PCRE2_NEVER_UCP)

static void report(struct compiler *compiler, const struct term *term, int error, size_t offset)
{
	struct location location = term->location;
	PCRE2_UCHAR message[160];

	pcre2_get_error_message(error, message, sizeof message);
	if (!term->expanded)
		location.column += strlen("re\"") + offset;
	error_at(&compiler->workspace, location, "bad regular expression: %s", (const char *)message);
}

/*
 * Whether there is a | outside all parentheses. In doubt the answer is yes: after a character class, an escape or a
 * comment, a parenthesis may be a plain character.
 */
static bool has_outer_alternative(const char *text)
{
	bool is_sure = true;

	for (int depth = 0; *text; text++) {
		if (*text == '|' && (depth <= 0 || !is_sure))
			return true;
		is_sure &= !strchr("[\\#", *text);
		depth += (*text == '(') - (*text == ')');
	}
	return false;
}

/* How many bytes after the ^ are literal, so that every match starts with them. */
static size_t literal_start(const char *text)
{
	if (text[0] != '^' || has_outer_alternative(text))
		return 0;

	size_t length = strcspn(text + 1, "\\^$.[|()?*+{");
	const char *rest = text + 1 + length;
	/* A quantifier applies to the last of those bytes, even across a comment or an empty \Q\E. */
	bool is_optional = *rest == '?' || *rest == '*' || *rest == '{' || strstr(rest, "(?#") || strstr(rest, "(?x") ||
	                   strstr(rest, "\\E");

	return length && is_optional ? length - 1 : length;
}

uint32_t compile_regex(struct compiler *compiler, struct term *term, struct test test)
{
	struct workspace *workspace = &compiler->workspace;
	const char *text = value_expanded(compiler, term);
	size_t offset, size;
	uint32_t options;
	int error;

	if (!text)
		return 0;
	pcre2_code **code = VECTOR_ADD(workspace, &compiler->regexes, pcre2_code *);
	*code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, OPTIONS, &error, &offset, NULL);
	if (!*code) {
		report(compiler, term, error, offset);
		return 0;
	}
	pcre2_pattern_info(*code, PCRE2_INFO_SIZE, &size);
	compiler->regex_bytes += size;
	if (compiler->regex_bytes > REGEX_BYTES_LIMIT)
		limit_at(workspace, term->location, "the regular expressions compile to more than %d MiB",
		         REGEX_BYTES_LIMIT >> 20);

	pcre2_pattern_info(*code, PCRE2_INFO_ALLOPTIONS, &options);
	test.kind = TEST_REGEX;
	test.operand = compiler->regexes.count - 1;
	test.is_anchored = options & PCRE2_ANCHORED;
	test.start_length = literal_start(text);
	test.start = add_string(compiler, text + 1, test.start_length);
	if (text[0] == '^' && test.type == VALUE_PATH && test.field != FIELD_PROGRAM && compiler->permits &&
	    !compiler->negated)
		*VECTOR_ADD(workspace, &compiler->leading_regexes, uint32_t) = test.operand;
	return add_test(compiler, test);
}

void serialize_regexes(struct compiler *compiler)
{
	uint8_t *bytes;
	size_t size;

	if (!compiler->regexes.count)
		return;
	if (pcre2_serialize_encode(compiler->regexes.items, compiler->regexes.count, &bytes, &size, NULL) < 0)
		longjmp(compiler->workspace.exhausted, 1);
	vector_add_bytes(&compiler->workspace, &compiler->serialized_regexes, bytes, size);
	pcre2_serialize_free(bytes);
}

void free_regexes(struct compiler *compiler)
{
	for (; compiler->regexes.count; compiler->regexes.count--)
		pcre2_code_free(((pcre2_code **)compiler->regexes.items)[compiler->regexes.count - 1]);
}
