/*
 * A view of an object's whole file: a read-only mapping in the zone, from which its symbol and unwind tables are read.
 */
#pragma once

#include "sandboxd/runtime/code/code.h"

#define VIEW_HEAD_SIZE 1024 /* the ELF header and 17 program headers */

/*
 * Maps the file and opens it as ELF. Most libraries have no site, so only their headers are needed, and reading those
 * costs a tenth of a page fault in the view. Unless `head` is NULL the headers are read into it, and it must then last
 * as long as the view.
 */
bool view_open(struct elf_file *file, int fd, size_t size, uint8_t head[VIEW_HEAD_SIZE]);
void view_drop(struct loaded *loaded);
