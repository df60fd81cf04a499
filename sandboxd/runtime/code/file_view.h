/* The whole of an object's file, mapped in the zone for its tables to be read. */
#pragma once

#include "sandboxd/runtime/code/code.h"

#define VIEW_HEAD_SIZE 1024 /* the ELF header and 17 program headers */

/*
 * Most libraries have no site, and then only their headers are wanted. To read those into `head`, which may be NULL,
 * costs a tenth of a page fault in the view. It must then last as long as the view.
 */
bool view_open(struct elf_file *file, int fd, size_t size, uint8_t head[VIEW_HEAD_SIZE]);
void view_drop(struct loaded *loaded);
