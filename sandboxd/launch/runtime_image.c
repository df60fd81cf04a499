#include "sandboxd/launch/runtime_image.h"

#include "base/kernel.h"
#include "base_arch.h"
#include "policy/core/eval/handlers.h"
#include "sandboxd/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#define MOST_HEADERS 8
#define LARGEST_POLICY (1UL << 30)

/* The runtime's ELF file. It comes from our own build, and so is trusted. runtime.ld says how it is laid out. */
extern const char embedded_runtime[];

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[MOST_HEADERS];
};

static const struct headers *const linked = (const struct headers *)embedded_runtime;

static size_t page(void)
{
	return (size_t)getpagesize();
}

/* Where the part of the file with pointers in it starts. */
static uint64_t exports_offset(void)
{
	return linked->segments[0].p_offset;
}

static uint64_t loaded_size(void)
{
	uint64_t size = 0;

	for (unsigned i = 0; i + 1 < linked->file.e_phnum; i++)
		if (linked->segments[i].p_type == PT_LOAD)
			size = larger(size, linked->segments[i].p_offset + linked->segments[i].p_filesz);
	return size;
}

/* Relocates a copy of the file's bytes from exports_offset() on, as far as `size` goes. */
static void relocate(char *copy, size_t size, uintptr_t base)
{
	const Elf64_Shdr *section = (const Elf64_Shdr *)(embedded_runtime + linked->file.e_shoff);

	while (section->sh_type != SHT_RELA)
		section++;

	const Elf64_Rela *relocations = (const Elf64_Rela *)(embedded_runtime + section->sh_offset);

	for (size_t i = 0; i < section->sh_size / sizeof *relocations; i++) {
		uint64_t value = base + (uint64_t)relocations[i].r_addend;

		if (ELF64_R_TYPE(relocations[i].r_info) != CPU_RELATIVE_RELOCATION ||
		    relocations[i].r_offset < exports_offset()) {
			errno = ENOEXEC;
			launch_fail("the runtime was linked wrongly");
		}
		if (relocations[i].r_offset - exports_offset() < size)
			memcpy(copy + relocations[i].r_offset - exports_offset(), &value, sizeof value);
	}
}

struct runtime_image runtime_image_place(void)
{
	const struct layout layout = cpu_layout(getauxval(AT_EXECFN));
	const uintptr_t lowest = layout.runtime_lowest + RUNTIME_ZONE_SIZE + 2 * LARGEST_POLICY;
	struct runtime_exports exports;
	uint64_t dice;

	if (getrandom(&dice, sizeof dice, 0) != sizeof dice)
		launch_fail("cannot get random numbers");

	uintptr_t base = align_down(lowest + dice % (layout.runtime_highest - lowest), page());

	relocate((char *)&exports, sizeof exports, base);
	return (struct runtime_image){.base = base, .gate = exports.gate};
}

static int create_memfd(void)
{
	int fd = memfd_create("detox", MFD_ALLOW_SEALING | MFD_EXEC);

	/* Before Linux 6.3 every memfd is executable, and the flag unknown. */
	if (fd < 0 && errno == EINVAL)
		fd = memfd_create("detox", MFD_ALLOW_SEALING);
	if (fd < 0 && errno == EACCES)
		launch_fail("cannot make an executable memfd for the runtime (is vm.memfd_noexec 2?)");
	if (fd < 0)
		launch_fail("cannot make a memfd for the runtime");
	return fd;
}

/*
 * Writes the parts in order; one with a NULL base stays a hole. RLIMIT_FSIZE is meant for the program's files but
 * applies to a memfd too, so it is raised meanwhile if need be.
 */
static void write_whole(int fd, const struct iovec *parts, size_t count)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += parts[i].iov_len;
	getrlimit(RLIMIT_FSIZE, &limit);

	bool too_low = limit.rlim_cur < size;

	if (too_low && setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, larger(size, limit.rlim_max)}) < 0)
		launch_fail("the hard RLIMIT_FSIZE is below the runtime's %zu bytes", size);
	for (size_t i = 0, at = 0; i < count; at += parts[i++].iov_len)
		if (parts[i].iov_base &&
		    pwrite(fd, parts[i].iov_base, parts[i].iov_len, (off_t)at) != (ssize_t)parts[i].iov_len)
			launch_fail("cannot write the runtime");
	if (too_low && setrlimit(RLIMIT_FSIZE, &limit) < 0)
		launch_fail("cannot restore RLIMIT_FSIZE");
}

static struct headers placed_headers(uintptr_t base, Elf64_Phdr payload)
{
	struct headers headers = *linked;

	headers.file.e_type = ET_EXEC;
	headers.file.e_entry += base;
	headers.file.e_phnum--;
	headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
	for (unsigned i = 0; i < headers.file.e_phnum; i++)
		headers.segments[i].p_paddr = headers.segments[i].p_vaddr += base;
	headers.segments[0] = payload;
	return headers;
}

static const Elf64_Shdr *section_named(const char *name)
{
	const Elf64_Shdr *section = (const Elf64_Shdr *)(embedded_runtime + linked->file.e_shoff);
	const char *names = embedded_runtime + section[linked->file.e_shstrndx].sh_offset;

	while (strcmp(names + section->sh_name, name) != 0)
		section++;
	return section;
}

/* The part of the file from `*start` to the end of the named section, or a hole of that size. */
static struct iovec optional_part(size_t *start, const char *name, bool is_used)
{
	const Elf64_Shdr *section = section_named(name);
	struct iovec part = {is_used ? (void *)(embedded_runtime + *start) : NULL,
	                     section->sh_offset + section->sh_size - *start};

	*start += part.iov_len;
	return part;
}

static struct iovec fixed_part(size_t *start, size_t end)
{
	struct iovec part = {(void *)(embedded_runtime + *start), end - *start};

	*start = end;
	return part;
}

int runtime_image_write(const struct runtime_image *image, const struct settings *settings, size_t policy_size)
{
	/*
	 * The payload is the settings, the filter and the policy image. It follows the runtime in the file, and lies
	 * just below it in memory.
	 */
	size_t payload_offset = align_up(loaded_size(), page());
	size_t filter_size = settings->instruction_count * sizeof *settings->filter.filter;
	size_t policy_offset =
	        align_up(sizeof *settings + filter_size, image_handler_count(settings->policy) ? page() : 64);
	size_t payload_size = policy_offset + policy_size;
	uintptr_t payload = image->base - align_up(payload_size, page());

	if (policy_size > LARGEST_POLICY) {
		errno = EFBIG;
		launch_fail("cannot load the policy");
	}

	/* What differs from the embedded file, in one piece: from the exports up to the policy. */
	size_t changed_size = payload_offset + policy_offset - exports_offset();
	char *changed = calloc(1, changed_size);

	if (!changed)
		launch_fail("cannot relocate the runtime");
	memcpy(changed, embedded_runtime + exports_offset(), loaded_size() - exports_offset());
	relocate(changed, changed_size, image->base);
	((struct runtime_exports *)changed)->settings = (const struct settings *)payload;

	struct settings placed = *settings;
	char *payload_copy = changed + payload_offset - exports_offset();

	placed.filter.filter = (struct sock_filter *)(payload + sizeof placed);
	placed.policy = (const struct policy_image *)(payload + policy_offset);
	placed.policy_offset = payload_offset + policy_offset;
	memcpy(payload_copy, &placed, sizeof placed);
	memcpy(payload_copy + sizeof placed, settings->filter.filter, filter_size);

	struct headers headers = placed_headers(image->base, (Elf64_Phdr){PT_LOAD, PF_R, payload_offset, payload,
	                                                                  payload, payload_size, payload_size, page()});
	struct iovec parts[ADDON_COUNT + 6] = {{&headers, sizeof headers}};
	size_t count = 1, at = sizeof headers;

#define ADDON_PART(name) parts[count++] = optional_part(&at, "." #name, settings_use(settings, ADDON_##name));
	ADDONS(ADDON_PART)
	parts[count++] = fixed_part(&at, section_named(".regex")->sh_offset);
	parts[count++] = optional_part(&at, ".regex", settings->policy->regex_count);
	parts[count++] = fixed_part(&at, exports_offset());
	parts[count++] = (struct iovec){changed, changed_size};
	parts[count++] = (struct iovec){(void *)settings->policy, policy_size};

	int fd = create_memfd();

	write_whole(fd, parts, count);
	free(changed);
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		launch_fail("cannot seal the runtime");
	return fd;
}
