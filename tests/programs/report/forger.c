/*
 * Speaks to the supervisor as hijacked code would. Its input is a struct order and a packet. It sends the packet on the
 * channel through the gate, with a reply socket and the token, and prints each reply's result, or "none".
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct order {
	long (*gate)(long number, const long *arguments, const int *signal_waits);
	int32_t channel, token;
	int32_t times, result_offset;
};

static void ask(const struct order *order, struct iovec packet)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(2 * sizeof(int))];
	} control = {{CMSG_LEN(2 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
	struct msghdr message = {NULL, 0, &packet, 1, &control, sizeof control, 0};
	int64_t reply[64];
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
		_exit(3);
	memcpy(CMSG_DATA(&control.header), (int[]){ends[0], order->token}, 2 * sizeof(int));
	if (order->gate(SYS_sendmsg, (long[6]){order->channel, (long)&message, MSG_NOSIGNAL}, &(int){0}) < 0)
		_exit(4);
	close(ends[0]);
	if (read(ends[1], reply, sizeof reply) > order->result_offset)
		printf("%ld\n", (long)reply[order->result_offset / sizeof *reply]);
	else
		puts("none");
	close(ends[1]);
}

int main(void)
{
	static char packet[160 << 10];
	struct order order;

	if (write(1, "\n", 1) != 1 || fread(&order, sizeof order, 1, stdin) != 1)
		return 2;

	/* A reply that never comes must not hang the test. */
	alarm(60 * SLOWDOWN);

	size_t size = fread(packet, 1, sizeof packet, stdin);

	for (int i = 0; i < order.times; i++)
		ask(&order, (struct iovec){packet, size});
	return 0;
}
