/*
 * A program with libcurl and liblzma, for examples/callers.pol:
 *
 *	fetch curl URL   prints what libcurl gets
 *	fetch own PORT   connects to the loopback address by itself
 *	fetch exec       runs echo
 *	fetch lzma       runs echo from within liblzma, as a back door there would
 */
#include <arpa/inet.h>
#include <curl/curl.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fetch(const char *url)
{
	CURL *curl = curl_easy_init();

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	return curl_easy_perform(curl);
}

static int connect_by_itself(int port)
{
	struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};

	if (connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0)
		return 0;
	perror("connect");
	return 1;
}

static void *run_echo(void *unused, size_t count __attribute__((unused)), size_t size __attribute__((unused)))
{
	execl("/bin/echo", "echo", "ran", NULL);
	return unused;
}

int main(int argc, char **argv)
{
	lzma_stream stream = {.allocator = &(lzma_allocator){.alloc = run_echo}};

	if (argc == 3)
		return strcmp(argv[1], "curl") == 0 ? fetch(argv[2]) : connect_by_itself(atoi(argv[2]));
	if (argc == 2 && strcmp(argv[1], "lzma") == 0)
		return lzma_easy_encoder(&stream, 0, LZMA_CHECK_NONE);
	run_echo(NULL, 0, 0);
	return 1;
}
