/* Checks a handler's shared object, and copies it into the policy image. Each function reports its errors at `term`. */
#pragma once

#include "base/elf/elf_file.h"
#include "policy/tools/compile/compiler.h"
#include "sandboxd/abi/handler_layout.h"

struct handler_object {
	const char *name;
	struct elf_file elf;
	uint32_t offset; /* of its struct handler_file in compiler->handler_bytes */
	bool is_sound;
};

/* Reads each file only once. Returns NULL if the file cannot be a handler. */
const struct handler_object *handler_object_read(struct compiler *compiler, const struct term *term, const char *name);

/* The address of an exported function, or 0. */
uint32_t handler_object_function(struct compiler *compiler, const struct term *term,
                                 const struct handler_object *object, const char *name);
