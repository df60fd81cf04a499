/* Reads the first byte of a part of the sandbox, after trying to unlock it; or lists how the sandbox is mapped. */
#include "guards/maps.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static struct mapping mappings[256];

	if (argc < 2) {
		for (size_t i = 0, count = read_mappings(mappings, 256); i < count; i++)
			printf("%s %p %s\n", mappings[i].protection, mappings[i].start,
			       mappings[i].is_runtime     ? "runtime"
			       : mappings[i].is_anonymous ? "anonymous"
			                                  : "file");
		return 0;
	}

	struct mapping mapping = find_mapping(argv[1]);

	/* A key that is freed and taken again comes back with the rights asked for. */
	for (long key = 1; key < 16; key++)
		syscall(SYS_pkey_free, key);
	while (syscall(SYS_pkey_alloc, 0, 0) > 0)
		;
	syscall(SYS_pkey_mprotect, mapping.start, mapping.end - mapping.start, PROT_EXEC, 0);
	printf("read %d\n", *(volatile char *)mapping.start);
	return 0;
}
