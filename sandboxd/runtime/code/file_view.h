/*
 * A view of an object's whole file: a read-only mapping in the zone, from which its symbol and unwind tables are read.
 */
#pragma once

#include "sandboxd/runtime/code/code.h"

#define VIEW_HEAD_SIZE 1024 /* the ELF header and 17 program headers */

/* Maps the file and opens it as ELF. */
bool view_open(struct elf_file *file, int fd, size_t size);
/*
 * Most libraries have no site, so only their headers are needed, and reading those costs far less than a mapping. This
 * reads them into `head`, which must last as long as the view. Until view_complete() the file has no other bytes.
 */
bool view_open_headers(struct elf_file *file, int fd, size_t size, uint8_t head[VIEW_HEAD_SIZE]);
bool view_complete(struct elf_file *file, int fd, size_t size);
void view_drop(struct loaded *loaded);
