/* The printers of strings, buffers and socket addresses. */
#include "policy/describe/families.h"
#include "sandboxd/trace_reader/printers.h"

#include <string.h>
#include <sys/uio.h>

void print_pointer(struct text *text, uint64_t address)
{
	if (address)
		text_format(text, "0x%lx", address);
	else
		text_string(text, "NULL");
}

/* An octal escape has no leading zeros, unless a digit follows it. Returns the end. */
static char *escape(char *to, uint8_t byte, bool before_digit)
{
	static const char letters[] = {
	        ['\t'] = 't', ['\n'] = 'n', ['\v'] = 'v', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};

	if (byte < sizeof letters && letters[byte]) {
		*to++ = '\\';
		*to++ = letters[byte];
	} else if (byte < ' ' || byte > '~') {
		*to++ = '\\';
		for (int shift = before_digit || byte >= 0100 ? 6 : byte >= 010 ? 3 : 0; shift >= 0; shift -= 3)
			*to++ = (char)('0' + (byte >> shift & 7));
	} else {
		*to++ = (char)byte;
	}
	return to;
}

void print_bytes(struct text *text, const char *bytes, size_t length, bool goes_on)
{
	char escaped[4 * EVENT_LIMIT + 8], *end = escaped;

	*end++ = '"';
	for (size_t i = 0; i < length; i++)
		end = escape(end, (uint8_t)bytes[i], i + 1 < length && bytes[i + 1] >= '0' && bytes[i + 1] <= '7');
	*end++ = '"';
	text_bytes(text, escaped, (size_t)(end - escaped));
	if (goes_on)
		text_string(text, "...");
}

static void print_copied_string(struct text *text, const char *bytes, size_t size)
{
	size_t length = strnlen(bytes, size);

	print_bytes(text, bytes, length == size && size ? length - 1 : length, length == size);
}

static void print_string(const struct pointee *pointee)
{
	print_copied_string(pointee->text, pointee->bytes, pointee->length);
}

static void print_argv(const struct pointee *pointee)
{
	const uint64_t *strings = pointee->bytes;
	size_t count = pointee->length / sizeof *strings;

	text_char(pointee->text, '[');
	for (size_t i = 0; i < count && strings[i]; i++) {
		const struct piece *piece = event_piece(pointee->event, strings[i]);

		text_string(pointee->text, i ? ", " : "");
		if (i == count - 1)
			text_string(pointee->text, "...");
		else if (piece)
			print_copied_string(pointee->text, piece->bytes, piece->length);
		else
			print_pointer(pointee->text, strings[i]);
	}
	text_char(pointee->text, ']');
}

static void print_environment(const struct pointee *pointee)
{
	uint64_t count = *(const uint64_t *)pointee->bytes;

	text_format(pointee->text, "0x%lx /* %lu var%s */", pointee->call->arguments[pointee->index], count,
	            count == 1 ? "" : "s");
}

static void print_given(const struct pointee *pointee)
{
	print_bytes(pointee->text, pointee->bytes, pointee->length, count_argument(pointee) > pointee->length);
}

/* A result can be larger than the buffer: it may tell how much space was needed. */
static void print_filled(const struct pointee *pointee)
{
	size_t filled = smaller((uint64_t)pointee->event->value, count_argument(pointee));

	print_bytes(pointee->text, pointee->bytes, smaller(pointee->length, filled), filled > pointee->length);
}

static void print_chars(const struct pointee *pointee)
{
	if (pointee->buffer->count == COUNT_RESULT)
		print_filled(pointee);
	else
		print_given(pointee);
}

static void print_buffer(const struct pointee *pointee, uint64_t address, size_t filled)
{
	const struct piece *piece = event_piece(pointee->event, address);

	if (piece && address)
		print_bytes(pointee->text, piece->bytes, smaller(piece->length, filled), filled > piece->length);
	else
		print_pointer(pointee->text, address);
}

static void print_buffers(const struct pointee *pointee, const struct iovec *vector, size_t shown, size_t count)
{
	uint64_t left = pointee->event->kind == EVENT_RETURN ? (uint64_t)pointee->event->value : UINT64_MAX;

	text_char(pointee->text, '[');
	for (size_t i = 0; i < smaller(shown, count); i++) {
		size_t filled = smaller(vector[i].iov_len, left);

		text_string(pointee->text, i ? ", {iov_base=" : "{iov_base=");
		print_buffer(pointee, (uintptr_t)vector[i].iov_base, filled);
		text_format(pointee->text, ", iov_len=%zu}", vector[i].iov_len);
		left -= filled;
	}
	text_string(pointee->text, count > shown ? ", ...]" : "]");
}

static void print_vector(const struct pointee *pointee)
{
	print_buffers(pointee, pointee->bytes, pointee->length / sizeof(struct iovec),
	              (uint32_t)count_argument(pointee));
}

static void print_socket_address(struct text *text, uint64_t pointer, const void *bytes, size_t length)
{
	struct address address = {.length = smaller(length, sizeof address.bytes)};

	if (length < sizeof address.bytes.ss_family) {
		print_pointer(text, pointer);
		return;
	}
	memcpy(&address.bytes, bytes, address.length);
	address_print(text, &address);
}

static uint32_t pointed_length(const struct event *event, uint64_t address, uint32_t otherwise)
{
	const struct piece *piece = event_piece(event, address);

	return piece && piece->length >= sizeof(uint32_t) ? *(const uint32_t *)piece->bytes : otherwise;
}

/* Where the kernel returns an address, it gives its whole length, but fills only the space that it was given. */
static void print_address(const struct pointee *pointee)
{
	size_t length = pointee->length;

	if (pointee->buffer->count == COUNT_POINTED)
		length = smaller(length, pointed_length(pointee->call->entry, count_argument(pointee), 0));
	print_socket_address(pointee->text, pointee->call->arguments[pointee->index], pointee->bytes, length);
}

static void print_length(const struct pointee *pointee)
{
	uint32_t before = *(const uint32_t *)pointee->bytes;
	uint32_t after = pointed_length(pointee->call->result, pointee->call->arguments[pointee->index], before);

	if (before == after)
		text_format(pointee->text, "[%u]", before);
	else
		text_format(pointee->text, "[%u => %u]", before, after);
}

static void print_option(const struct pointee *pointee)
{
	if (pointee->length == sizeof(int))
		text_format(pointee->text, "[%d]", *(const int *)pointee->bytes);
	else
		print_bytes(pointee->text, pointee->bytes, pointee->length, false);
}

static void print_message(const struct pointee *pointee)
{
	const struct msghdr *message = pointee->bytes;
	const struct piece *name = message->msg_name ? event_piece(pointee->event, (uintptr_t)message->msg_name) : NULL;
	const struct piece *vector = message->msg_iov ? event_piece(pointee->event, (uintptr_t)message->msg_iov) : NULL;

	text_string(pointee->text, "{msg_name=");
	print_socket_address(pointee->text, (uintptr_t)message->msg_name, name ? name->bytes : "",
	                     name ? smaller(name->length, message->msg_namelen) : 0);
	text_format(pointee->text, ", msg_namelen=%u, msg_iov=", message->msg_namelen);
	if (vector)
		print_buffers(pointee, (const struct iovec *)vector->bytes, vector->length / sizeof(struct iovec),
		              message->msg_iovlen);
	else
		print_pointer(pointee->text, (uintptr_t)message->msg_iov);
	text_format(pointee->text, ", msg_iovlen=%zu, msg_controllen=%zu, msg_flags=", (size_t)message->msg_iovlen,
	            (size_t)message->msg_controllen);
	family_print(pointee->text, FAMILY_MESSAGE, (uint32_t)message->msg_flags);
	text_char(pointee->text, '}');
}

#define ADDRESS_SIZE sizeof(struct sockaddr_storage)

const struct printer printer_string = {print_string, SPAN_STRING, 0, PATH_MAX, true};
const struct printer printer_argv = {print_argv, SPAN_STRINGS, 0, 0, false};
const struct printer printer_environment = {print_environment, SPAN_LENGTH, sizeof(uint64_t), 0, false};
const struct printer printer_chars = {print_chars, SPAN_ITEMS, 1, 0, true};
const struct printer printer_link = {print_chars, SPAN_ITEMS, 1, PATH_MAX, true};
const struct printer printer_vector = {print_vector, SPAN_VECTOR, 0, 0, true};
const struct printer printer_message = {print_message, SPAN_MESSAGE, sizeof(struct msghdr), 0, false};
const struct printer printer_address = {print_address, SPAN_ITEMS, 1, ADDRESS_SIZE, true};
const struct printer printer_length = PRINTER_OF(uint32_t, print_length);
const struct printer printer_option = {print_option, SPAN_ITEMS, 1, ADDRESS_SIZE, true};
