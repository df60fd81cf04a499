/* What observations.c notes of the names that a program created, and varying_names.c reads. */
#pragma once

#include "policy/tools/authoring/draft_steps.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define LONG_HASH 16

/* What draft->made says of a name that the program created. The low byte is the length of the name's random part. */
enum {
	MADE_FILE = 1 << 8,
	MADE_TREE = 1 << 9,     /* a directory: all below it is the program's */
	MADE_EXACTLY = 1 << 10, /* the random part is known to end where the suffix starts */
	MADE_STAGED = 1 << 11,  /* it was made under this name, and then given its final one */
	MADE_ANEW = 1 << 12,    /* the call would have failed if the name had been taken, or the file is staged */
	MADE_AND_MOVED = 1 << 13,
	SUFFIX_SHIFT = 16, /* of the suffix's length */
};

static inline uint32_t *made_at(struct draft *draft, const char *path, size_t length)
{
	return trie_value(&draft->workspace, &draft->made, path, length);
}

static inline bool is_word_byte(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_';
}

/* An entry of draft->pid_parts has the part's offset in the name as its second byte, and its length as its first. */
#define PID_PART_OFFSET(entry) ((entry) >> 8)
#define PID_PART_LENGTH(entry) ((entry)&UINT8_MAX)

/* varying_names.c: whether the path's last name holds a PID, a long number, a hash or a date. */
bool has_number(struct draft *draft, const char *path);
