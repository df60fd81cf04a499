/* A program or a library on disk, and its system call sites as the runtime would find them. */
#pragma once

#include "base/elf/elf_file.h"
#include "rewriter/rewriter.h"

/* Maps the file. Returns a message that says what is wrong with it, or NULL. */
const char *program_file_open(struct elf_file *file, const char *path);
void program_file_close(struct elf_file *file);

typedef void site_visitor(void *context, uint64_t address, enum site_route route);
/* False if there is no memory. */
bool program_file_visit_sites(const struct elf_file *file, site_visitor *visit, void *context);
