/* A call in words: as a person reads it, and as a rule that would allow it. */
#pragma once

#include "policy/core/request/request.h"

/* Writes the call as a person reads it: openat("/etc/shadow", O_RDONLY). */
void request_print(struct text *text, const struct request *request);

/* Writes the narrowest sensible rule that allows one act of a resolved request: open("/etc/shadow", readonly):allow. */
void request_suggest(struct text *text, const struct request *request, const struct act *act);

/* The rest is for printers with a format of their own, such as the JSON log and the trace. */

/* An argument as the kernel reads it, with what the request copied for it. */
struct argument {
	const struct parameter *parameter;
	uint64_t value;
	enum constant_family family; /* may depend on other arguments, as a socket option's does on its level */
	const char *string;          /* a path as given, or a string; or NULL */
	const struct address *address;
	const char *const *argv;
	bool unused; /* an open's mode, when it creates nothing */
};

struct argument request_argument(const struct request *request, unsigned index);
void request_print_argument(struct text *text, const struct request *request, unsigned index);

/* Like request_argument(), but without copied strings or addresses. `act` is what act_fill() made of the call. */
struct argument act_argument(const struct act *act, enum call_id call, const uint64_t *arguments, unsigned index);
/* Prints the argument's numeric value, even if that is a pointer. */
void argument_print_number(struct text *text, const struct argument *argument);

void open_how_print(struct text *text, const struct open_how *how);

/* Writes bytes so that a pattern takes them literally. */
void print_literal(struct text *text, const char *bytes, size_t length);

/* The family of constants that names this parameter's values. It can depend on the act's other fields. */
enum constant_family act_family(const struct act *act, const struct parameter *parameter);

/* {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("127.0.0.1")} */
void address_print(struct text *text, const struct address *address);

/* Whether it is a whole IPv4 or IPv6 address. The next three are for those alone. */
bool address_is_inet(const struct address *address);
void address_print_host(struct text *text, const struct address *address);
unsigned address_port(const struct address *address);
bool address_is_wildcard(const struct address *address);

/* Whether the text is a host's name that a rule and an option can both hold as it is. */
bool is_plain_host_name(const char *name);
/* The name that was looked up for the address, if it is a plain one; or NULL. */
const char *address_host_name(const struct address *address);

/* Whether the call stands for the look-up of `known.host`. Its address and port are then the name server's. */
bool address_is_lookup(const struct address *address);

/* The bytes of a unix socket's name, or NULL if it has none. An abstract name is given without its leading NUL. */
const char *address_unix_name(const struct address *address, size_t *length, bool *is_abstract);
