/*
 * The searching thread is not the C library's, since pthread_create() changes the state of two signals, which the
 * program would inherit. So it runs only freestanding code, takes no lock, and cannot disturb a fork.
 */
#include "sandboxd/launch/early_search.h"

#include "base/kernel.h"
#include "base/raw.h"
#include "base_arch.h"
#include "rewriter/cpu.h"
#include "sandboxd/abi/patch_lists.h"

#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Not CLONE_FILES: the kernel takes many milliseconds to enlarge a descriptor table that is shared. */
#define THREAD_FLAGS (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

struct library {
	const char *path;
	struct stat status;
	struct elf_file file;
};

static struct library c_library, loader;
static _Alignas(16) char entries[KNOWN_SITES_SIZE];
static size_t used;
static cpu_set_t cpus;
static pid_t thread; /* the kernel sets it, and clears it when the thread has ended */

/* The code is the part of the file that a loader would map for the segment. */
static void search_segment(const struct library *library, const Elf64_Phdr *segment)
{
	uint64_t start = align_down(segment->p_offset, SMALLEST_PAGE);
	uint64_t end = smaller(align_up(segment->p_offset + segment->p_filesz, SMALLEST_PAGE), library->file.size);
	struct code code = {.file = &library->file,
	                    .offset = start,
	                    .start = (uint8_t *)library->file.bytes + start,
	                    .size = end - start,
	                    .cpu = &CPU_REWRITER};
	struct arena scratch = {.size = rewrite_scratch_size(&code)};
	struct rewrite rewrite;
	long memory =
	        RAW(mmap, 0, scratch.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (raw_failed(memory))
		return;
	scratch.base = (char *)memory;

	size_t size = rewrite_list_patches(&rewrite, &code, &scratch)
	                      ? 0
	                      : patch_lists_entry_size(&library->status, &rewrite);

	if (size && size <= sizeof entries - used) {
		patch_lists_write(entries + used, &code, &library->status, &rewrite);
		used += size;
	}
	RAW(munmap, memory, scratch.size);
}

static void search_library(const struct library *library)
{
	Elf64_Phdr segment;

	for (size_t i = 0; library->file.bytes && elf_segment(&library->file, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_offset < library->file.size)
			search_segment(library, &segment);
	RAW(munmap, library->file.bytes, library->file.size);
}

static int search(void *unused UNUSED)
{
	search_library(&c_library);
	search_library(&loader);
	return 0;
}

static int note_path(struct dl_phdr_info *object, size_t size UNUSED, void *loader_path)
{
	if (strcmp(object->dlpi_name, loader_path) == 0)
		loader.path = object->dlpi_name;
	else if (strstr(object->dlpi_name, "/libc.so"))
		c_library.path = object->dlpi_name;
	return 0;
}

static void map_library(struct library *library, int fd)
{
	void *bytes = fstat(fd, &library->status) < 0
	                      ? MAP_FAILED
	                      : mmap(NULL, (size_t)library->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED || elf_open(&library->file, bytes, (size_t)library->status.st_size) < 0)
		library->file = (struct elf_file){0};
}

static bool is_unlimited(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* An outer seccomp filter might kill for a thread, and under a limit the search would take the launcher's memory. */
static bool is_worth_a_thread(void)
{
	return CPU_REWRITER.packed_patch_size && prctl(PR_GET_SECCOMP) == 0 &&
	       sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 1 && is_unlimited(RLIMIT_AS) &&
	       is_unlimited(RLIMIT_DATA) && patch_lists_fit_stack();
}

/* Left to itself, the scheduler often queues a new thread behind its parent. */
static void send_elsewhere(pid_t started)
{
	cpu_set_t others = cpus;

	CPU_CLR(sched_getcpu(), &others);
	sched_setaffinity(started, sizeof others, &others);
}

void early_search_start(const struct executable *executable)
{
	static _Alignas(16) char stack[64 << 10];
	uint64_t all = UINT64_MAX, before;

	if (executable->loader < 0 || !is_worth_a_thread())
		return;
	dl_iterate_phdr(note_path, (void *)executable->loader_path);
	if (!loader.path || !c_library.path)
		return;

	CLEANUP(raw_close) int fd = open(c_library.path, O_RDONLY | O_CLOEXEC);

	map_library(&c_library, fd);
	map_library(&loader, executable->loader);
	RAW(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);

	pid_t started = clone(search, stack + sizeof stack, THREAD_FLAGS, NULL, &thread, NULL, &thread);

	RAW(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
	if (started > 0)
		send_elsewhere(started);
}

size_t early_search_finish(const void **known_sites)
{
	for (pid_t running; (running = __atomic_load_n(&thread, __ATOMIC_ACQUIRE));) {
		sched_setaffinity(running, sizeof cpus, &cpus);
		RAW(futex, &thread, FUTEX_WAIT, running);
	}
	*known_sites = entries;
	return used;
}
