/* dlopen. argv[2] and argv[3] are two builds of plugin.c. */
#include "check.h"
#include <dlfcn.h>

static void *use(void *plugin)
{
	CHECK(plugin);
	long (*at_load)(void) = dlsym(plugin, "parent_at_load"), (*now)(void) = dlsym(plugin, "parent_now");
	check_parent(at_load());
	for (int i = 0; i < 10; i++)
		check_parent(now());
	Dl_info place;
	CHECK(dladdr(now, &place) && dlclose(plugin) == 0);
	return place.dli_fbase;
}

CASE(inline_calls_are_checked)
{
	use(dlopen(arguments[2], RTLD_NOW));
}

CASE(another_takes_its_address)
{
	int reused = 0;
	void *last = NULL;
	long mapped = 0;
	for (int i = 0; i < 300; i++) {
		if (i == 20)
			mapped = own_status("VmSize:");
		void *base = use(dlopen(arguments[2 + i % 2], RTLD_NOW));
		reused += base == last;
		last = base;
	}
	CHECK(reused > 0 && own_status("VmSize:") - mapped < 512);
}

static void *load_often(void *name)
{
	for (int i = 0; i < 100; i++)
		use(dlopen(name, RTLD_NOW));
	return NULL;
}

CASE(from_two_threads)
{
	pthread_t other = start_thread(load_often, arguments[2]);
	load_often(arguments[3]);
	join(other);
}

CASE(with_a_second_c_library)
{
	void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
	CHECK(libc);
	check_parent(((pid_t(*)(void))dlsym(libc, "getppid"))());
}

CASE(then_open)
{
	puts(dlopen(arguments[2], RTLD_NOW) ? "loaded" : dlerror());
}
