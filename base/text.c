#include "base/text.h"

#include <string.h>

struct text text_over(char *buffer, size_t size)
{
	buffer[0] = '\0';
	return (struct text){.bytes = buffer, .size = size};
}

void text_bytes(struct text *text, const char *bytes, size_t length)
{
	size_t room = text->size - 1 - text->length;

	if (length > room) {
		length = room;
		text->cut = true;
	}
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
	text->bytes[text->length] = '\0';
}

void text_string(struct text *text, const char *string)
{
	text_bytes(text, string, strlen(string));
}

void text_char(struct text *text, char c)
{
	text_bytes(text, &c, 1);
}

void text_decimal(struct text *text, int64_t value)
{
	char digits[24], *start = digits + sizeof digits;
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;

	do {
		*--start = (char)('0' + magnitude % 10);
		magnitude /= 10;
	} while (magnitude);
	if (value < 0)
		*--start = '-';
	text_bytes(text, start, (size_t)(digits + sizeof digits - start));
}

struct conversion {
	char fill;
	size_t width;
	bool has_precision;
	bool wide;
	char letter;
};

static const char *read_conversion(const char *format, struct conversion *conversion)
{
	*conversion = (struct conversion){.fill = *format == '0' ? '0' : ' '};
	for (; *format >= '0' && *format <= '9'; format++)
		conversion->width = conversion->width * 10 + (size_t)(*format - '0');
	if (format[0] == '.' && format[1] == '*') {
		conversion->has_precision = true;
		format += 2;
	}
	for (; *format == 'l' || *format == 'z'; format++)
		conversion->wide = true;
	conversion->letter = *format;
	return *format ? format + 1 : format;
}

static void put_number(struct text *text, const struct conversion *conversion, uint64_t magnitude, bool negative)
{
	unsigned base = conversion->letter == 'x' ? 16 : conversion->letter == 'o' ? 8 : 10;
	char digits[24];
	size_t start = sizeof digits;

	do {
		digits[--start] = "0123456789abcdef"[magnitude % base];
		magnitude /= base;
	} while (magnitude);

	size_t length = sizeof digits - start + negative;

	if (negative && conversion->fill == '0')
		text_char(text, '-');
	for (; length < conversion->width; length++)
		text_char(text, conversion->fill);
	if (negative && conversion->fill != '0')
		text_char(text, '-');
	text_bytes(text, digits + start, sizeof digits - start);
}

void text_vformat(struct text *text, const char *format, va_list arguments)
{
	for (const char *mark; (mark = strchr(format, '%'));) {
		struct conversion conversion;

		text_bytes(text, format, (size_t)(mark - format));
		format = read_conversion(mark + 1, &conversion);
		if (conversion.letter == 's') {
			size_t limit = conversion.has_precision ? (size_t)va_arg(arguments, int) : text->size;
			const char *string = va_arg(arguments, const char *) ?: "(null)";

			text_bytes(text, string, strnlen(string, limit));
		} else if (conversion.letter == 'c') {
			text_char(text, (char)va_arg(arguments, int));
		} else if (conversion.letter == 'p') {
			text_string(text, "0x");
			put_number(text, &(struct conversion){.letter = 'x'}, (uintptr_t)va_arg(arguments, void *),
			           false);
		} else if (conversion.letter == 'd') {
			int64_t value = conversion.wide ? va_arg(arguments, long) : (long)va_arg(arguments, int);

			put_number(text, &conversion, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0);
		} else if (conversion.letter == '%' || !conversion.letter) {
			text_char(text, '%');
		} else {
			uint64_t value =
			        conversion.wide ? va_arg(arguments, size_t) : (size_t)va_arg(arguments, unsigned);

			put_number(text, &conversion, value, false);
		}
	}
	text_string(text, format);
}

void text_format(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vformat(text, format, arguments);
	va_end(arguments);
}

void text_escaped(struct text *text, const char *bytes, size_t length)
{
	static const char special[] = "\"\\\n\t\r";

	for (size_t i = 0; i < length; i++) {
		unsigned char c = (unsigned char)bytes[i];
		const char *found = memchr(special, c, sizeof special - 1);

		if (found)
			text_format(text, "\\%c", "\"\\ntr"[found - special]);
		else if (c < ' ' || c > '~')
			text_format(text, "\\x%02x", c);
		else
			text_char(text, (char)c);
	}
}
