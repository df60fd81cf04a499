#include "sandboxd/records/json.h"

#include <string.h>

#define RAW_BYTE_BASE 0xef00
#define SECONDS_A_DAY 86400

/* The length of the well-formed sequence of several bytes that starts here, or 0. */
static size_t decode_utf8(const uint8_t *bytes, size_t available, uint32_t *code_point)
{
	static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
		return 0;
	*code_point = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code_point = *code_point << 6 | (bytes[i] & 0x3f);
	}
	bool is_surrogate = *code_point >= 0xd800 && *code_point <= 0xdfff;
	return *code_point < least[length] || *code_point > 0x10ffff || is_surrogate ? 0 : length;
}

/* Controls and direction marks are all below U+10000, and are escaped so that a terminal can show the log. */
static size_t put_non_ascii(struct text *text, const uint8_t *bytes, size_t available)
{
	uint32_t code_point = 0;
	size_t length = decode_utf8(bytes, available, &code_point);
	if (!length || (code_point >= RAW_BYTE_BASE + 0x80 && code_point <= RAW_BYTE_BASE + 0xff)) {
		code_point = RAW_BYTE_BASE + bytes[0];
		length = 1;
	}
	if (code_point > 0xffff)
		text_bytes(text, (const char *)bytes, length);
	else
		text_format(text, "\\u%04x", code_point);
	return length;
}

static void put_ascii(struct text *text, char c)
{
	if (c == '"' || c == '\\')
		text_format(text, "\\%c", c);
	else if (c == '\n')
		text_string(text, "\\n");
	else if (c < ' ' || c > '~')
		text_format(text, "\\u%04x", (unsigned)c);
	else
		text_char(text, c);
}

void json_bytes(struct text *text, const char *bytes, size_t length)
{
	text_char(text, '"');
	for (size_t i = 0; i < length;) {
		if (bytes[i] & 0x80)
			i += put_non_ascii(text, (const uint8_t *)bytes + i, length - i);
		else
			put_ascii(text, bytes[i++]);
	}
	text_char(text, '"');
}

void json_string(struct text *text, const char *string)
{
	json_bytes(text, string, strlen(string));
}

static unsigned days_in_year(unsigned year)
{
	return year % 4 || (year % 100 == 0 && year % 400) ? 365 : 366;
}

static unsigned days_in_month(unsigned year, unsigned month)
{
	static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	return days[month - 1] + (month == 2 && days_in_year(year) == 366);
}

void json_time(struct text *text, uint64_t seconds, uint64_t nanoseconds)
{
	uint64_t days = seconds / SECONDS_A_DAY, rest = seconds % SECONDS_A_DAY;
	unsigned year = 1970, month = 1;
	while (days >= days_in_year(year))
		days -= days_in_year(year++);
	while (days >= days_in_month(year, month))
		days -= days_in_month(year, month++);
	text_format(text, "\"%04u-%02u-%02luT%02lu:%02lu:%02lu.%06luZ\"", year, month, days + 1, rest / 3600,
	            rest / 60 % 60, rest % 60, nanoseconds / 1000);
}
