#include "policy/core/request/resolve.h"
#include "policy/describe/call.h"
#include "tests/unit/request_under_test.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <signal.h>
#include <string.h>
#include <sys/un.h>

static void expect_texts(const char *call, const char *rule)
{
	char buffer[512];
	struct text text = TEXT_OVER(buffer);
	assert_int_equal(request_resolve(&request), 0);
	request_print(&text, &request);
	assert_string_equal(buffer, call);
	text = TEXT_OVER(buffer);
	request_suggest(&text, &request, &request.acts[request.act_count - 1]);
	assert_string_equal(buffer, rule);
}

TEST(files)
{
	READ(openat, AT_FDCWD, "/none/shadow", O_RDONLY, 0777);
	expect_texts("openat(\"/none/shadow\", O_RDONLY)", "open(\"/none/shadow\", readonly):allow");
	READ(openat, 7, "/none/*${A}\"\\\n\033\377", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	expect_texts("openat(7, \"/none/*${A}\\\"\\\\\\n\\x1b\\xff\", O_WRONLY|O_CREAT|O_CLOEXEC, 0644)",
	             "open(\"/none/\\*\\${A}\\\"\\\\\\n\\x1b\\xff\", O_WRONLY|O_CREAT):allow");
	struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_NO_SYMLINKS};
	READ(openat2, AT_FDCWD, "/", &how, sizeof how);
	expect_texts("openat2(\"/\", {flags=O_RDONLY|O_PATH, resolve=RESOLVE_NO_SYMLINKS}, 24)",
	             "open(\"/\", O_RDONLY|O_PATH):allow");
	READ(unlinkat, AT_FDCWD, "/none", AT_REMOVEDIR);
	expect_texts("unlinkat(\"/none\", AT_REMOVEDIR)", "rmdir(\"/none\"):allow");
	READ(newfstatat, 1, "", 0x1000, AT_EMPTY_PATH);
	expect_texts("newfstatat(1, \"\", 0x1000, AT_EMPTY_PATH)", "fstat():allow");
	READ(execve, "/none", 0x1000, NULL);
	request.argv = (const char *const[]){"a", "b\tc", NULL};
	expect_texts("execve(\"/none\", [\"a\", \"b\\tc\"], NULL)", "execve(\"/none\"):allow");
	assert_int_equal(TRY_READ(NEED_ALL, chdir, BAD_POINTER), -EFAULT);
	expect_texts("chdir(0x8)", "chdir():allow");
}

TEST(integers)
{
	READ(kill, -1, SIGTERM);
	expect_texts("kill(-1, SIGTERM)", "kill(*, SIGTERM):allow");
	READ(setresuid, -1, 0, -1);
	expect_texts("setresuid(-1, 0, -1)", "setresuid(-1, 0, -1):allow");
	READ(socket, AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	expect_texts("socket(AF_NETLINK, SOCK_RAW|SOCK_CLOEXEC, NETLINK_ROUTE)",
	             "socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE):allow");
	READ(setsockopt, 3, SOL_SOCKET, SO_REUSEADDR, NULL, 4);
	expect_texts("setsockopt(3, SOL_SOCKET, SO_REUSEADDR, NULL, 4)",
	             "setsockopt(*, SOL_SOCKET, SO_REUSEADDR):allow");
}

TEST(addresses)
{
	struct sockaddr_in inet = {.sin_family = AF_INET, .sin_port = htons(80), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	struct msghdr message = {.msg_name = &inet, .msg_namelen = sizeof inet};
	READ(sendmsg, 3, &message);
	expect_texts("sendmsg(3, {msg_name={sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr(\"127.0.0.1\")}, "
	             "msg_iovlen=0}, 0)",
	             "connect(*, inet(\"127.0.0.1\", 80)):allow");
	struct sockaddr_un local = {AF_UNIX, "\0a*"};
	READ(bind, 3, &local, 5);
	expect_texts("bind(3, {sa_family=AF_UNIX, sun_path=@\"a*\"}, 5)", "bind(*, unix(\"@a\\*\")):allow");
	READ(bind, 3, &local, 2);
	expect_texts("bind(3, {sa_family=AF_UNIX}, 2)", "bind(*, family(AF_UNIX)):allow");
}

/* Every pattern of zero and other groups. */
TEST(ipv6_is_written_as_the_c_library_writes_it)
{
	for (unsigned pattern = 0; pattern < 256; pattern++) {
		struct address address = {.length = sizeof(struct sockaddr_in6), .bytes.ss_family = AF_INET6};
		struct in6_addr host = {0};
		for (unsigned i = 0; i < 8; i++)
			host.s6_addr16[i] = pattern >> i & 1 ? htons(i == 5 ? 0xffff : 0xa0 + i) : 0;
		/* The library has a dotted form of its own for these. */
		if (IN6_IS_ADDR_V4COMPAT(&host))
			continue;
		memcpy((char *)&address.bytes + offsetof(struct sockaddr_in6, sin6_addr), &host, sizeof host);
		char ours[INET6_ADDRSTRLEN], theirs[INET6_ADDRSTRLEN];
		struct text text = TEXT_OVER(ours);
		address_print_host(&text, &address);
		assert_string_equal(ours, inet_ntop(AF_INET6, &host, theirs, sizeof theirs));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(files),
	        cmocka_unit_test(integers),
	        cmocka_unit_test(addresses),
	        cmocka_unit_test(ipv6_is_written_as_the_c_library_writes_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
