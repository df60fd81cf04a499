/*
 * Checks a handler's ELF file, and copies its segments and relocations into the policy image, so that the runtime needs
 * no ELF loader for it.
 */
#include "policy/tools/compile/handler_file.h"

#include "base/elf/symbols.h"
#include "base/raw.h"
#include "base_arch.h"
#include "include/detox/handler.h"
#include "policy/core/eval/handlers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_LIMIT (32 << 20)
#define ADDRESS_LIMIT (1U << 30)

/* The relocations that store a symbol's address in a word. */
static const struct {
	uint16_t machine;
	uint32_t types[3];
} word_relocations[] = {
        {EM_X86_64, {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT}},
        {EM_AARCH64, {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT}},
        {EM_RISCV, {R_RISCV_64, R_RISCV_64, R_RISCV_JUMP_SLOT}},
};

struct loading {
	struct compiler *compiler;
	const struct elf_file *elf;
	struct handler_file file;
	uint32_t offset;
	const char *problem;
};

#define REFUSE(loading, ...)                                                                                           \
	((loading)->problem = workspace_format(&(loading)->compiler->workspace, __VA_ARGS__), false)

/* The name of a symbol that the file defines or needs, or NULL past the end of what can be read. */
static const char *dynamic_symbol(struct compiler *compiler, const struct elf_file *elf, uint64_t index,
                                  Elf64_Sym *symbol)
{
	uint64_t entries, strings;

	if (!elf_dynamic(elf, DT_SYMTAB, &entries) || !elf_dynamic(elf, DT_STRTAB, &strings))
		return NULL;

	struct cursor entry = cursor_after(elf_bytes_at(elf, entries), index * sizeof *symbol);

	if (!cursor_copy(&entry, symbol, sizeof *symbol))
		return NULL;

	struct cursor name = cursor_string(cursor_after(elf_bytes_at(elf, strings), symbol->st_name));

	return name.failed ? NULL
	                   : workspace_copy(&compiler->workspace, (const char *)name.at, smaller(name.left, 200));
}

static uint64_t exported(const struct elf_file *elf, const char *name, unsigned type)
{
	struct symbol_walk walk = {.file = elf};
	Elf64_Sym symbol;

	symbols_open(&walk);
	while (cursor_copy(&walk.entries, &symbol, sizeof symbol))
		if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == type &&
		    cursor_spells(cursor_after(walk.strings, symbol.st_name), name, 0))
			return symbol.st_value;
	return 0;
}

static bool check_freestanding(struct loading *loading)
{
	const struct elf_file *elf = loading->elf;
	Elf64_Phdr segment;
	uint64_t value, strings = 0;

	if (elf->header.e_machine != CPU_ELF_MACHINE)
		return REFUSE(loading, "it is not built for " CPU_NAME);
	if (elf->header.e_type != ET_DYN || elf_segment_of_type(elf, PT_INTERP, &segment))
		return REFUSE(loading, "it is not a shared object; link it with -shared");
	if (elf_segment_of_type(elf, PT_TLS, &segment))
		return REFUSE(loading, "it has thread-local storage");
	if (elf_dynamic(elf, DT_NEEDED, &value)) {
		elf_dynamic(elf, DT_STRTAB, &strings);

		struct cursor name = cursor_string(elf_bytes_at(elf, strings + value));

		return REFUSE(loading, "it needs the library %.*s; link it with -nostdlib",
		              (int)smaller(name.left, 200), name.left ? (const char *)name.at : "");
	}
	if (elf_dynamic(elf, DT_INIT, &value) || elf_dynamic(elf, DT_INIT_ARRAY, &value))
		return REFUSE(loading, "it has constructors; link it with -nostdlib, and define detox_init instead");
	if (elf_dynamic(elf, DT_REL, &value) || elf_dynamic(elf, DT_RELR, &value))
		return REFUSE(loading, "its relocations are packed; link it with -z nopack-relative-relocs");
	return true;
}

static bool check_version(struct loading *loading)
{
	uint64_t address = exported(loading->elf, "detox_about", STT_OBJECT);
	struct cursor bytes = elf_bytes_at(loading->elf, address);
	uint32_t about[2];

	if (!address || !cursor_copy(&bytes, about, sizeof about))
		return REFUSE(loading, "it lacks the line DETOX_HANDLER(0);");
	if (about[0] != DETOX_HANDLER_VERSION)
		return REFUSE(loading, "it is built for version %u of the interface, and this detox has version %u",
		              about[0], DETOX_HANDLER_VERSION);
	if (about[1] & ~DETOX_NO_VECTOR_STATE)
		return REFUSE(loading, "DETOX_HANDLER has flags that this detox does not know");
	loading->file.uses_vectors = !(about[1] & DETOX_NO_VECTOR_STATE);
	return true;
}

/* Appends zeroed bytes to the image's section of handler files. Returns their offset from this file's header. */
static uint32_t append(struct loading *loading, size_t size, size_t alignment)
{
	struct vector *bytes = &loading->compiler->handler_bytes;
	size_t start = align_up(bytes->count, alignment);

	vector_add(&loading->compiler->workspace, bytes, 1, start + size - bytes->count);
	return start - loading->offset;
}

static char *bytes_at(const struct loading *loading, uint32_t offset)
{
	return (char *)loading->compiler->handler_bytes.items + loading->offset + offset;
}

static bool add_segment(struct loading *loading, const Elf64_Phdr *header)
{
	struct handler_file *file = &loading->file;
	size_t page = getpagesize(), skipped = header->p_vaddr % page;

	if (header->p_vaddr > ADDRESS_LIMIT || header->p_memsz > ADDRESS_LIMIT || header->p_filesz > header->p_memsz ||
	    header->p_offset > loading->elf->size || header->p_filesz > loading->elf->size - header->p_offset ||
	    (header->p_flags & PF_X && header->p_filesz != header->p_memsz) || file->segment_count == HANDLER_SEGMENTS)
		return REFUSE(loading, "its segments are damaged, too large or too many");
	if (header->p_flags & PF_X && header->p_flags & PF_W)
		return REFUSE(loading, "it has a segment that is both writable and executable");
	if (header->p_vaddr - skipped < file->size)
		return REFUSE(loading, "two of its segments share a page; link it with -z max-page-size=%zu", page);

	struct handler_segment *segment = &file->segments[file->segment_count++];

	*segment = (struct handler_segment){
	        .address = header->p_vaddr - skipped,
	        .size = align_up(skipped + header->p_memsz, page),
	        .filled = skipped + header->p_filesz,
	        .protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
	                      (header->p_flags & PF_X ? PROT_EXEC : 0),
	};
	segment->offset = append(loading, align_up(segment->filled, page), page);
	memcpy(bytes_at(loading, segment->offset + skipped), loading->elf->bytes + header->p_offset, header->p_filesz);
	file->size = segment->address + segment->size;
	return true;
}

static bool lies_in(const struct handler_file *file, uint64_t address, uint64_t size, unsigned protection)
{
	for (const struct handler_segment *at = file->segments; at < file->segments + file->segment_count; at++)
		if (at->protection & protection && address - at->address < at->size &&
		    size <= at->size - (address - at->address))
			return true;
	return false;
}

static bool add_segments(struct loading *loading)
{
	struct handler_file *file = &loading->file;
	size_t page = getpagesize();
	Elf64_Phdr header;

	for (size_t i = 0; elf_segment(loading->elf, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_memsz && !add_segment(loading, &header))
			return false;
	if (elf_segment_of_type(loading->elf, PT_GNU_RELRO, &header) &&
	    lies_in(file, header.p_vaddr, header.p_memsz, PROT_WRITE)) {
		file->relro = align_down(header.p_vaddr, page);
		file->relro_size = align_down(header.p_vaddr + header.p_memsz, page) - file->relro;
	}

	uint64_t init = exported(loading->elf, "detox_init", STT_FUNC);

	file->init = init;
	return !init || lies_in(file, init, 1, PROT_EXEC) || REFUSE(loading, "detox_init is not in its code");
}

static bool stores_symbol(uint32_t type)
{
	for (size_t i = 0; i < COUNT(word_relocations); i++)
		for (size_t j = 0; j < COUNT(word_relocations[i].types); j++)
			if (word_relocations[i].machine == CPU_ELF_MACHINE && word_relocations[i].types[j] == type)
				return true;
	return false;
}

static bool bind_symbol(struct loading *loading, uint64_t index, struct handler_fixup *fixup)
{
#define NAME_OF(function) #function,
	static const char imports[][24] = {HANDLER_IMPORTS(NAME_OF)};
	Elf64_Sym symbol;
	const char *name = dynamic_symbol(loading->compiler, loading->elf, index, &symbol);

	if (!name || ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
		return REFUSE(loading, "it has a damaged or indirect symbol");
	if (symbol.st_shndx != SHN_UNDEF) {
		fixup->addend += symbol.st_value;
		return true;
	}
	fixup->from = FIXUP_FROM_ZERO;
	for (size_t i = 0; i < COUNT(imports); i++)
		if (strcmp(imports[i], name) == 0)
			fixup->from = FIXUP_FROM_IMPORT + i;
	if (fixup->from != FIXUP_FROM_ZERO || ELF64_ST_BIND(symbol.st_info) == STB_WEAK)
		return true;
	return REFUSE(loading, "it uses %s, which this detox does not provide%s", name,
	              strstr(name, "_chk") ? "; build it with -fno-stack-protector -U_FORTIFY_SOURCE" : "");
}

static bool add_fixups(struct loading *loading, int64_t table_tag, int64_t size_tag)
{
	uint64_t address, size;

	if (!elf_dynamic(loading->elf, table_tag, &address) || !elf_dynamic(loading->elf, size_tag, &size))
		return true;

	struct cursor table = elf_bytes_at(loading->elf, address);

	for (Elf64_Rela entry; size >= sizeof entry; size -= sizeof entry) {
		if (!cursor_copy(&table, &entry, sizeof entry))
			return REFUSE(loading, "its relocations are cut off");

		struct handler_fixup fixup = {entry.r_offset, FIXUP_FROM_BASE, entry.r_addend};
		uint32_t type = ELF64_R_TYPE(entry.r_info);

		if (!type)
			continue;
		if (type != CPU_RELATIVE_RELOCATION && !stores_symbol(type))
			return REFUSE(loading, "it has a relocation of type %u, as thread-local storage and IFUNCs do",
			              type);
		if (!lies_in(&loading->file, entry.r_offset, sizeof(uint64_t), PROT_WRITE))
			return REFUSE(loading, "it has text relocations; build it with -fPIC");
		if (type != CPU_RELATIVE_RELOCATION && !bind_symbol(loading, ELF64_R_SYM(entry.r_info), &fixup))
			return false;

		uint32_t offset = append(loading, sizeof fixup, 1);

		memcpy(bytes_at(loading, offset), &fixup, sizeof fixup);
		loading->file.fixup_count++;
	}
	return true;
}

static bool load_file(struct loading *loading)
{
	if (!check_freestanding(loading) || !check_version(loading))
		return false;
	loading->offset = append(loading, sizeof loading->file, getpagesize());
	if (!add_segments(loading))
		return false;
	loading->file.fixups = append(loading, 0, sizeof(struct handler_fixup));
	if (!add_fixups(loading, DT_RELA, DT_RELASZ) || !add_fixups(loading, DT_JMPREL, DT_PLTRELSZ))
		return false;
	memcpy(bytes_at(loading, 0), &loading->file, sizeof loading->file);
	return true;
}

/* Read rather than mapped, so that what is checked cannot change before it is sealed. */
static const char *read_object(struct compiler *compiler, struct handler_object *object, int fd, size_t size)
{
	struct loading loading = {compiler, &object->elf, .file.number = compiler->handler_objects.count - 1};
	void *bytes = workspace_take(&compiler->workspace, size + 1);

	if (read(fd, bytes, size) != (ssize_t)size)
		return "it cannot be read whole";
	if (elf_open(&object->elf, bytes, size) < 0)
		return "it is not a 64-bit ELF file";
	object->is_sound = load_file(&loading);
	object->offset = loading.offset;
	return loading.problem;
}

const struct handler_object *handler_object_read(struct compiler *compiler, const struct term *term, const char *name)
{
	CLEANUP(raw_close) int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0) {
		ERROR(compiler, term, "cannot read the handler %s: %s", name, strerror(errno));
		return NULL;
	}

	const uint64_t identity[] = {status.st_dev, status.st_ino};
	uint32_t *number = trie_value(&compiler->workspace, &compiler->handler_identities, (const char *)identity,
	                              sizeof identity);
	const char *problem = NULL;

	if (!*number) {
		struct handler_object *object =
		        VECTOR_ADD(&compiler->workspace, &compiler->handler_objects, struct handler_object);

		*number = compiler->handler_objects.count;
		object->name = name;
		problem = !S_ISREG(status.st_mode)      ? "it is not a regular file"
		          : status.st_size > FILE_LIMIT ? "it is larger than 32 MiB"
		                                        : read_object(compiler, object, fd, status.st_size);
	}
	if (problem)
		ERROR(compiler, term, "%s cannot be a handler: %s", name, problem);

	const struct handler_object *object = (struct handler_object *)compiler->handler_objects.items + *number - 1;

	return object->is_sound ? object : NULL;
}

uint32_t handler_object_function(struct compiler *compiler, const struct term *term,
                                 const struct handler_object *object, const char *name)
{
	const struct handler_file *file = (void *)((char *)compiler->handler_bytes.items + object->offset);
	uint64_t address = exported(&object->elf, name, STT_FUNC);

	if (address && lies_in(file, address, 1, PROT_EXEC))
		return address;
	ERROR(compiler, term, "%s exports no function '%.100s'", object->name, name);
	return 0;
}
