/* Strings, buffers, and socket addresses. */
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

/* An octal escape is as short as the next byte lets it be. Returns the end. */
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

static void print_string(const struct view *view)
{
	print_copied_string(view->text, view->bytes, view->length);
}

static void print_argv(const struct view *view)
{
	const uint64_t *strings = view->bytes;
	size_t count = view->length / sizeof *strings;

	text_char(view->text, '[');
	for (size_t i = 0; i < count && strings[i]; i++) {
		const struct piece *piece = event_piece(view->event, strings[i]);

		text_string(view->text, i ? ", " : "");
		if (i == count - 1)
			text_string(view->text, "...");
		else if (piece)
			print_copied_string(view->text, piece->bytes, piece->length);
		else
			print_pointer(view->text, strings[i]);
	}
	text_char(view->text, ']');
}

static void print_environment(const struct view *view)
{
	uint64_t count = *(const uint64_t *)view->bytes;

	text_format(view->text, "0x%lx /* %lu var%s */", view->call->arguments[view->index], count,
	            count == 1 ? "" : "s");
}

static void print_given(const struct view *view)
{
	print_bytes(view->text, view->bytes, view->length, view->call->arguments[view->index + 1] > view->length);
}

/* A result can be larger than the buffer: it may tell how much room was needed. */
static void print_filled(const struct view *view)
{
	size_t filled = smaller((uint64_t)view->event->value, view->call->arguments[view->index + 1]);

	print_bytes(view->text, view->bytes, smaller(view->length, filled), filled > view->length);
}

static void print_buffer(const struct view *view, uint64_t address, size_t filled)
{
	const struct piece *piece = event_piece(view->event, address);

	if (piece && address)
		print_bytes(view->text, piece->bytes, smaller(piece->length, filled), filled > piece->length);
	else
		print_pointer(view->text, address);
}

static void print_buffers(const struct view *view, const struct iovec *vector, size_t shown, size_t count)
{
	uint64_t left = view->event->kind == EVENT_RETURN ? (uint64_t)view->event->value : UINT64_MAX;

	text_char(view->text, '[');
	for (size_t i = 0; i < smaller(shown, count); i++) {
		size_t filled = smaller(vector[i].iov_len, left);

		text_string(view->text, i ? ", {iov_base=" : "{iov_base=");
		print_buffer(view, (uintptr_t)vector[i].iov_base, filled);
		text_format(view->text, ", iov_len=%zu}", vector[i].iov_len);
		left -= filled;
	}
	text_string(view->text, count > shown ? ", ...]" : "]");
}

static void print_vector(const struct view *view)
{
	print_buffers(view, view->bytes, view->length / sizeof(struct iovec),
	              (uint32_t)view->call->arguments[view->index + 1]);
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

static void print_address(const struct view *view)
{
	print_socket_address(view->text, view->call->arguments[view->index], view->bytes, view->length);
}

static uint32_t pointed_length(const struct event *event, uint64_t address, uint32_t otherwise)
{
	const struct piece *piece = event_piece(event, address);

	return piece && piece->length >= sizeof(uint32_t) ? *(const uint32_t *)piece->bytes : otherwise;
}

/* The kernel gives the address's whole length, but fills only the room that it was given. */
static void print_peer(const struct view *view)
{
	uint32_t room = pointed_length(view->call->entry, view->call->arguments[view->index + 1], 0);

	print_socket_address(view->text, view->call->arguments[view->index], view->bytes, smaller(view->length, room));
}

static void print_length(const struct view *view)
{
	uint32_t before = *(const uint32_t *)view->bytes;
	uint32_t after = pointed_length(view->call->result, view->call->arguments[view->index], before);

	if (before == after)
		text_format(view->text, "[%u]", before);
	else
		text_format(view->text, "[%u => %u]", before, after);
}

static void print_option(const struct view *view)
{
	if (view->length == sizeof(int))
		text_format(view->text, "[%d]", *(const int *)view->bytes);
	else
		print_bytes(view->text, view->bytes, view->length, false);
}

static void print_message(const struct view *view)
{
	const struct msghdr *message = view->bytes;
	const struct piece *name = message->msg_name ? event_piece(view->event, (uintptr_t)message->msg_name) : NULL;
	const struct piece *vector = message->msg_iov ? event_piece(view->event, (uintptr_t)message->msg_iov) : NULL;

	text_string(view->text, "{msg_name=");
	print_socket_address(view->text, (uintptr_t)message->msg_name, name ? name->bytes : "",
	                     name ? smaller(name->length, message->msg_namelen) : 0);
	text_format(view->text, ", msg_namelen=%u, msg_iov=", message->msg_namelen);
	if (vector)
		print_buffers(view, (const struct iovec *)vector->bytes, vector->length / sizeof(struct iovec),
		              message->msg_iovlen);
	else
		print_pointer(view->text, (uintptr_t)message->msg_iov);
	text_format(view->text, ", msg_iovlen=%zu, msg_controllen=%zu, msg_flags=", (size_t)message->msg_iovlen,
	            (size_t)message->msg_controllen);
	family_print(view->text, FAMILY_MESSAGE, (uint32_t)message->msg_flags);
	text_char(view->text, '}');
}

#define ADDRESS_SIZE sizeof(struct sockaddr_storage)

const struct layout layout_string = {{.kind = SPAN_STRING, .most = PATH_MAX}, print_string};
const struct layout layout_argv = {{.kind = SPAN_STRINGS}, print_argv};
const struct layout layout_environment = {{.kind = SPAN_LENGTH, .size = sizeof(uint64_t)}, print_environment};
const struct layout layout_given = {{.count = COUNT_NEXT, .size = 1}, print_given};
const struct layout layout_filled = {{.count = COUNT_RESULT, .size = 1}, print_filled};
const struct layout layout_link = {{.count = COUNT_RESULT, .size = 1, .most = PATH_MAX}, print_filled};
const struct layout layout_vector = {{.kind = SPAN_VECTOR, .count = COUNT_NEXT}, print_vector};
const struct layout layout_message = {{.kind = SPAN_MESSAGE, .size = sizeof(struct msghdr)}, print_message};
const struct layout layout_address = {{.count = COUNT_NEXT, .size = 1, .most = ADDRESS_SIZE}, print_address};
const struct layout layout_peer = {{.count = COUNT_POINTED, .size = 1, .most = ADDRESS_SIZE}, print_peer};
const struct layout layout_length = LAYOUT_OF(uint32_t, print_length);
const struct layout layout_option = {{.count = COUNT_NEXT, .size = 1, .most = ADDRESS_SIZE}, print_option};
const struct layout layout_got_option = {{.count = COUNT_POINTED, .size = 1, .most = ADDRESS_SIZE}, print_option};
