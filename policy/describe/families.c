#include "policy/describe/families.h"

#include <string.h>

const char *family_name(enum constant_family family, int64_t value)
{
	const struct family *entry = &family_table[family];
	const char *name = &family_names[entry->first_name];
	for (unsigned i = 0; i < entry->count; i++, name += strlen(name) + 1) {
		if (family_values[entry->first_value + i] == value)
			return name;
	}
	return NULL;
}

static void print_flags(struct text *text, enum constant_family family, uint64_t value)
{
	const struct family *entry = &family_table[family];
	const char *separator = "";
	uint64_t field = family == FAMILY_CLONE ? CLONE_SIGNAL_BITS : entry->field;
	const char *first = field || !value ? family_name(family, (int64_t)(value & field)) : NULL;
	if (first) {
		text_string(text, first);
		value &= ~field;
		separator = "|";
	}
	const char *name = &family_names[entry->first_name];
	for (unsigned i = 0; i < entry->count; i++, name += strlen(name) + 1) {
		uint64_t flag = (uint64_t)family_values[entry->first_value + i];
		if (flag > field && (value & flag) == flag) {
			text_format(text, "%s%s", separator, name);
			value &= ~flag;
			separator = "|";
		}
	}
	if (value)
		text_format(text, "%s0x%lx", separator, value);
	else if (!*separator)
		text_char(text, '0');
}

void family_print(struct text *text, enum constant_family family, int64_t value)
{
	enum family_style style = family_table[family].style;
	const char *name = style == STYLE_VALUES ? family_name(family, value) : NULL;
	if (name)
		text_string(text, name);
	else if (style == STYLE_FLAGS)
		print_flags(text, family, (uint64_t)value);
	else if (style == STYLE_OCTAL && value)
		text_format(text, "0%lo", (uint64_t)value);
	else if (family == FAMILY_OWNER && value == UINT32_MAX)
		text_string(text, "-1");
	else if (family == FAMILY_IOCTL)
		text_format(text, "0x%lx", (uint64_t)value);
	else
		text_decimal(text, value);
}
