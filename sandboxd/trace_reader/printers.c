/* Chooses the printer of each argument, and what to copy for it, from the call's row. */
#include "sandboxd/trace_reader/printers.h"

static const struct printer *const printers[ITEM_COUNT] = {
        [ITEM_char] = &printer_chars,
        [ITEM_link_text] = &printer_link,
        [ITEM_sockaddr] = &printer_address,
        [ITEM_option] = &printer_option,
        [ITEM_string] = &printer_string,
        [ITEM_argv] = &printer_argv,
        [ITEM_environment] = &printer_environment,
        [ITEM_int] = &printer_integer,
        [ITEM_long] = &printer_long,
        [ITEM_socklen] = &printer_length,
        [ITEM_wait_status] = &printer_status,
        [ITEM_fd_pair] = &printer_pair,
        [ITEM_fd_bit] = &printer_descriptors,
        [ITEM_iovec] = &printer_vector,
        [ITEM_msghdr] = &printer_message,
        [ITEM_stat] = &printer_stat,
        [ITEM_statx] = &printer_statx,
        [ITEM_open_how] = &printer_open_how,
        [ITEM_timespec] = &printer_timespec,
        [ITEM_timeval] = &printer_timeval,
        [ITEM_itimerspec] = &printer_timer,
        [ITEM_itimerval] = &printer_interval,
        [ITEM_pollfd] = &printer_poll,
        [ITEM_epoll_event] = &printer_epoll_event,
        [ITEM_sigset] = &printer_signals,
        [ITEM_sigaction] = &printer_action,
        [ITEM_stack] = &printer_signal_stack,
        [ITEM_siginfo] = &printer_signal_info,
        [ITEM_clone_args] = &printer_clone,
        [ITEM_rlimit] = &printer_limit,
        [ITEM_utsname] = &printer_system,
};

static bool is_single(const struct buffer *buffer)
{
	return buffer->count == COUNT_ONE || buffer->count == COUNT_BYTES;
}

const struct printer *printer_of(const struct buffer *buffer)
{
	const struct printer *printer = buffer->is_opaque ? NULL : printers[buffer->item];

	return printer && (printer->takes_count || is_single(buffer)) ? printer : NULL;
}

struct span span_of(const struct buffer *buffer)
{
	const struct printer *printer = printer_of(buffer);

	if (!printer)
		return (struct span){0};
	return (struct span){
	        .moments = (buffer->direction != BUFFER_OUT ? ON_ENTRY : 0) |
	                   (buffer->direction != BUFFER_IN ? ON_SUCCESS : 0),
	        .kind = printer->kind,
	        .count = is_single(buffer) ? COUNT_ONE : buffer->count,
	        .argument = buffer->argument,
	        .size = printer->size,
	        .most = printer->most,
	};
}

void board_choose_spans(struct board *board)
{
	for (unsigned call = 1; call < CALL_COUNT; call++) {
		for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
			struct span *span = &board->spans[call][i];

			*span = span_of(call_buffer(call, i));
			span->most = span->most ? span->most : board->string_limit;
		}
	}
}
