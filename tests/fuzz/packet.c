/*
 * Whatever a request holds, the supervisor reads nothing outside it, and the call that it unpacks points only into it
 * and passes on only the descriptors that were lent. The call is never made.
 *
 * An input is a packet if its first byte is odd. Otherwise it is a short spelling of a sound one, since chance would
 * rarely find such a packet.
 *
 * Longest input: 1024
 */
#include "policy/core/eval/pattern.h"
#include "policy/core/tables/buffers.h"
#include "sandboxd/supervisor/arguments.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define LENT_COUNT 3

static struct caller caller;
static int lent[LENT_COUNT];

static void must(bool holds)
{
	if (!holds)
		abort();
}

static uint8_t take_byte(struct bytes *input)
{
	if (!input->length)
		return 0;
	input->length--;
	return (uint8_t)*input->start++;
}

/* Small numbers, those with a meaning of their own, and any other. */
static uint64_t take_word(struct bytes *input)
{
	static const int64_t special[] = {AT_FDCWD,     LENT_REPLY, LENT_TOKEN, LENT_ROOT,        LENT_PROGRAM,
	                                  LENT_SUBJECT, -1,         PATH_MAX,   PACKET_DATA_SIZE, INT32_MAX};
	uint64_t word = take_byte(input);

	if (word < 0xc0)
		return word;
	if (word - 0xc0 < COUNT(special))
		return (uint64_t)special[word - 0xc0];
	for (unsigned i = 0; i < sizeof word; i++)
		word = word << 8 | take_byte(input);
	return word;
}

static struct bytes spell_out(struct bytes input)
{
	struct packet packet;
	struct packet_header *header = packet_start(&packet, caller.request_memory, PACKET_SIZE, take_byte(&input) % 8);

	header->call = take_byte(&input);
	header->call = (uint16_t)((header->call + 256 * take_byte(&input)) % CALL_COUNT);
	header->flags = take_byte(&input);
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		header->arguments[i] = take_word(&input);
	while (input.length) {
		enum part_kind kind = 1 + take_byte(&input) % (PART_KIND_COUNT - 1);
		uint64_t key = take_word(&input);
		size_t wanted = take_byte(&input), size = smaller(wanted, input.length);

		must(packet_add(&packet, kind, key, input.start, size));
		input = (struct bytes){input.start + size, input.length - size};
	}
	must(packet_is_sound(&packet));
	return (struct bytes){packet.bytes.base, packet.bytes.used};
}

static bool lies_in(uintptr_t address, size_t size, const void *start, size_t length)
{
	return address - (uintptr_t)start <= length && size <= length - (address - (uintptr_t)start);
}

static bool lies_in_request(uintptr_t address, size_t size)
{
	return lies_in(address, size, caller.request.bytes.base, caller.request.bytes.used);
}

static bool is_lent(int fd)
{
	return fd == lent[0] || fd == lent[1] || fd == lent[2];
}

static void look_up_parts(const struct packet *packet)
{
	for (const struct part *part = NULL; (part = packet_next(packet, part));) {
		const char *string = packet_string(packet, part->kind, part->key);
		int fd = packet_descriptor(packet, (int)part->key);

		must(lies_in_request((uintptr_t)part_bytes(part), part->size));
		must(packet_find(packet, part->kind, part->key) <= part);
		must(!string || lies_in_request((uintptr_t)string, strlen(string) + 1));
		must(fd < 0 || is_lent(fd));
	}
}

/* The control data is walked as the kernel would. */
static void check_message(struct msghdr *message)
{
	must(!message->msg_namelen || lies_in_request((uintptr_t)message->msg_name, message->msg_namelen));
	must(!message->msg_iov->iov_len ||
	     lies_in_request((uintptr_t)message->msg_iov->iov_base, message->msg_iov->iov_len));
	must(!message->msg_controllen || lies_in_request((uintptr_t)message->msg_control, message->msg_controllen));
	for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header; header = CMSG_NXTHDR(message, header))
		for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; i++)
			if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
				must(is_lent(((const int *)CMSG_DATA(header))[i]));
}

static void check_pointers(const struct call *call)
{
	for (unsigned i = 0; i < call_spelling(call->id)->count; i++) {
		const struct buffer *buffer = call_buffer(call->id, i);
		uintptr_t address = call->arguments[i];

		if (buffer->direction == BUFFER_NONE || !address || address == BAD_POINTER)
			continue;

		size_t size = buffer->shape == SHAPE_STRING
		                      ? smaller(strnlen((const char *)address, PATH_MAX) + 1, PATH_MAX)
		                      : argument_size(call->id, i, call->arguments);

		must(buffer->direction == BUFFER_OUT ? lies_in(address, size, caller.output, sizeof caller.output)
		                                     : lies_in_request(address, size));
	}
}

static void read_call(const struct packet_header *header)
{
	static struct request request;
	struct call call = {.id = header->call};
	struct unpacked unpacked;

	/* Any other kind of request brings the caller's memory, at the caller's addresses. */
	if (header->kind != REQUEST_CALL)
		memcpy(call.arguments, header->arguments, sizeof call.arguments);
	else if (arguments_unpack(&caller, &call, &unpacked))
		return;
	else if (call.id == CALL_sendmsg)
		check_message(&unpacked.message);
	else
		check_pointers(&call);
	must(caller.region_count <= COUNT(caller.regions));
	must(request_read(&request, &caller.task, call.id, call.arguments, NEED_ALL) <= 0);
}

static void start(void)
{
	static struct token token;

	supervisor.proc = open("/proc", O_PATH);
	lent[0] = open("/", O_PATH);
	lent[1] = open("/dev", O_PATH);
	lent[2] = open("/dev/null", O_PATH);
	caller.token = &token;
	caller.sender.pid = caller.identity.thread = 1;
	caller.request.descriptor_count = LENT_COUNT;
	memcpy(caller.request.descriptors, lent, sizeof lent);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = {(const char *)data, size};

	if (!caller.token)
		start();
	if (take_byte(&input) % 2 == 0)
		input = spell_out(input);
	if (!input.length)
		return 0;

	/* In a block of its own size, so that the sanitizer sees a read beyond it. */
	char *copy = memcpy(malloc(input.length), input.start, input.length);

	caller.request.bytes = (struct arena){copy, input.length, input.length};
	if (packet_is_sound(&caller.request)) {
		look_up_parts(&caller.request);
		if (caller_header(&caller)->call < CALL_COUNT && caller_start(&caller) == 0)
			read_call(caller_header(&caller));
	}
	free(copy);
	return 0;
}
