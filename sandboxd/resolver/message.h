/* Reads DNS messages, which may be hostile. The C library's dn_expand() reads the names, and their compression. */
#pragma once

#include "policy/core/request/request.h"

#include <arpa/nameser.h>

struct message {
	const uint8_t *start, *end;
};

/* The header's words. */
enum {
	HEADER_ID,
	HEADER_FLAGS,
	HEADER_QUESTIONS,
	HEADER_ANSWERS,
};

enum {
	DNS_IS_RESPONSE = 0x8000,
	DNS_OPCODE = 0x7800,
	DNS_WANTS_RECURSION = 0x0100,
	DNS_HAS_RECURSION = 0x0080,
	DNS_CODE = 0x000f,
};

/* A question, or a resource record. */
struct entry {
	char name[HOST_NAME_SIZE]; /* as the evaluator has names; empty if it is no host name */
	uint16_t type, class;
	const uint8_t *data; /* a question has none */
	const uint8_t *end;
};

/* The message must have a whole header. */
uint16_t message_word(struct message message, size_t index);

/* False unless the message has exactly one question, whose name is not compressed. */
MUST_CHECK bool message_question(struct message message, struct entry *question);
/* Reads the record that starts at `at`. */
MUST_CHECK bool message_record(struct message message, const uint8_t *at, struct entry *record);
/* Returns the end of the name, or NULL if it is malformed. */
const uint8_t *message_name(struct message message, const uint8_t *at, char name[HOST_NAME_SIZE]);
