/* What host() takes besides its test: valid names, and the implied includes by which a program looks them up. */
#pragma once

#include "policy/tools/compile/compiler.h"

/*
 * Puts a name into the evaluator's form, in place: lower case, and no final dot. Returns NULL, or why it is no host
 * name. "*.DOMAIN" is one only if `may_be_wildcard`.
 */
const char *host_name_normalize(char *name, bool may_be_wildcard);

/* The term's name in that form, or NULL after an error. */
char *read_host_name(struct compiler *compiler, struct term *term, bool may_be_wildcard);

/* Call it before each rule. Before the first with host(), it adds the rules that no later refusal may hide. */
void imply_lookups(struct compiler *compiler, const struct statement *rule);

/* An address that stands for whatever the name resolves to, in a call that is not made. */
struct address address_for_host(const char *name, uint16_t port);
