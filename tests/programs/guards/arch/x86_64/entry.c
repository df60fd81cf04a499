/* Enters the dispatcher by itself, naming a site that is not rewritten, or is no longer mapped. */
#include "guards/maps.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef PLUGIN
__asm__(".globl call, resume; .type call, @function; call: .cfi_startproc; mov $110, %eax; syscall; resume: ret;"
        ".cfi_endproc");
#else
int main(int argc, char **argv)
{
	char *entry = find_mapping("gate").start + strtol(argv[1], NULL, 0);
	void *plugin = dlopen(argv[2], RTLD_NOW);
	void *resume = dlsym(plugin, "resume");
	long result = SYS_getppid;

	if (argc > 3 && strcmp(argv[3], "unmapped") == 0)
		dlclose(plugin);
	else if (argc > 3)
		resume = (char *)resume + strtol(argv[3], NULL, 0);
	__asm__ volatile("sub $128, %%rsp; call *%2; add $128, %%rsp"
	                 : "+a"(result), "+c"(resume)
	                 : "r"(entry)
	                 : "r11", "memory");
	printf("%ld\n", result);
	return 0;
}
#endif
