/* Uses one part of the C library, named by the first argument, and says by its exit status alone whether that worked.
 */
#include <arpa/inet.h>
#include <grp.h>
#include <iconv.h>
#include <ifaddrs.h>
#include <locale.h>
#include <net/if.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *wait_for_ever(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	while (!unused)
		pthread_cond_wait(&never, &mutex);
	return NULL;
}

static bool threads(void)
{
	pthread_t thread;
	void *result;

	return sysconf(_SC_NPROCESSORS_ONLN) > 0 && pthread_create(&thread, NULL, wait_for_ever, NULL) == 0 &&
	       pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED;
}

static bool time_zone(void)
{
	time_t epoch = 0;

	return localtime(&epoch)->tm_hour == 9; /* in Tokyo */
}

static bool locale(void)
{
	return setlocale(LC_ALL, "C.UTF-8") && iconv_open("UTF-8", "KOI8-R") != (iconv_t)-1;
}

static bool users(void)
{
	return getpwnam("root") && getgrgid(0) && !getpwnam("no-such-user") && getuid() == geteuid();
}

static bool dns(void)
{
	struct addrinfo *found;

	return getaddrinfo("www.example.test", NULL, NULL, &found) == 0 && found->ai_family == AF_INET &&
	       ntohl(((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr) >> 8 == 0x7f0007;
}

static bool interfaces(void)
{
	struct ifaddrs *first;
	char name[IF_NAMESIZE];

	return getifaddrs(&first) == 0 && first && if_indextoname(if_nametoindex(first->ifa_name), name) &&
	       strcmp(name, first->ifa_name) == 0;
}

static bool subprocess(void)
{
	char name[] = "true", *arguments[] = {name, NULL};
	int status;
	pid_t child;

	return posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ) == 0 && wait(&status) == child &&
	       !status;
}

static bool jit(void)
{
	return mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		bool (*works)(void);
	} parts[] = {{"threads", threads}, {"time-zone", time_zone},   {"locale", locale}, {"users", users},
	             {"dns", dns},         {"subprocess", subprocess}, {"jit", jit},       {"interfaces", interfaces}};

	for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; i++)
		if (strcmp(argv[1], parts[i].name) == 0)
			return !parts[i].works();
	return 2;
}
