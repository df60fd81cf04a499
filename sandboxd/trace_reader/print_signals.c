/* The printers of signals, their sets and their actions. */
#include "policy/describe/families.h"
#include "sandboxd/trace_reader/printers.h"

#include <string.h>

#define FIRST_REAL_TIME 32 /* the kernel's; the C library keeps a few */
#define LAST_SIGNAL 64
#define SA_RESTORER 0x04000000

static void print_short_name(struct text *text, int signal)
{
	if (signal == FIRST_REAL_TIME)
		text_string(text, "RTMIN");
	else if (signal > FIRST_REAL_TIME)
		text_format(text, "RT_%d", signal - FIRST_REAL_TIME);
	else
		text_string(text, family_name(FAMILY_SIGNAL, signal) + strlen("SIG"));
}

void print_signal(struct text *text, int signal)
{
	if (signal < 1 || signal > LAST_SIGNAL) {
		text_format(text, "%d", signal);
		return;
	}
	text_string(text, "SIG");
	print_short_name(text, signal);
}

static void print_set(struct text *text, uint64_t set)
{
	bool is_inverted = __builtin_popcountl(set) >= LAST_SIGNAL * 2 / 3;

	text_string(text, is_inverted ? "~[" : "[");
	for (set = is_inverted ? ~set : set; set; set &= set - 1) {
		print_short_name(text, __builtin_ctzl(set) + 1);
		text_string(text, set & (set - 1) ? " " : "");
	}
	text_char(text, ']');
}

static void print_signals(const struct pointee *pointee)
{
	print_set(pointee->text, *(const uint64_t *)pointee->bytes);
}

/* The kernel's struct sigaction has the signal handler, the flags, on some CPUs a restorer, and the mask. */
static void print_action(const struct pointee *pointee)
{
	static const struct name flags[] = {
	        NAME(SA_RESTORER),  NAME(SA_ONSTACK), NAME(SA_RESTART),   NAME(SA_INTERRUPT), NAME(SA_NODEFER),
	        NAME(SA_RESETHAND), NAME(SA_SIGINFO), NAME(SA_NOCLDSTOP), NAME(SA_NOCLDWAIT), {0},
	};
	const uint64_t *words = pointee->bytes;
	size_t count = smaller(pointee->length / sizeof *words, 4);

	if (words[0] > (uintptr_t)SIG_IGN)
		text_format(pointee->text, "{sa_handler=0x%lx, sa_mask=", words[0]);
	else
		text_format(pointee->text, "{sa_handler=%s, sa_mask=", words[0] ? "SIG_IGN" : "SIG_DFL");
	print_set(pointee->text, words[count - 1]);
	text_string(pointee->text, ", sa_flags=");
	print_named_flags(pointee->text, flags, (uint32_t)words[1]);
	if (count == 4 && words[1] & SA_RESTORER)
		text_format(pointee->text, ", sa_restorer=0x%lx", words[2]);
	text_char(pointee->text, '}');
}

static void print_signal_stack(const struct pointee *pointee)
{
	static const struct name flags[] = {NAME(SS_ONSTACK), NAME(SS_DISABLE), {0}};
	const stack_t *stack = pointee->bytes;

	text_string(pointee->text, "{ss_sp=");
	print_pointer(pointee->text, (uintptr_t)stack->ss_sp);
	text_string(pointee->text, ", ss_flags=");
	print_named_flags(pointee->text, flags, (uint32_t)stack->ss_flags);
	text_format(pointee->text, ", ss_size=%zu}", stack->ss_size);
}

/* The codes that the kernel gives this signal, where they say more than who sent it. */
static const struct name *own_codes(const siginfo_t *info)
{
	static const struct name child[] = {NAME(CLD_EXITED),
	                                    NAME(CLD_KILLED),
	                                    NAME(CLD_DUMPED),
	                                    NAME(CLD_TRAPPED),
	                                    NAME(CLD_STOPPED),
	                                    NAME(CLD_CONTINUED),
	                                    {0}};
	static const struct name memory[] = {NAME(SEGV_MAPERR), NAME(SEGV_ACCERR), NAME(SEGV_PKUERR), {0}};
	static const struct name bus[] = {NAME(BUS_ADRALN), NAME(BUS_ADRERR), NAME(BUS_OBJERR), {0}};
	static const struct name arithmetic[] = {NAME(FPE_INTDIV), NAME(FPE_INTOVF), NAME(FPE_FLTDIV), {0}};
	static const struct name instruction[] = {NAME(ILL_ILLOPC), NAME(ILL_ILLOPN), NAME(ILL_PRVOPC), {0}};

	switch (info->si_code > 0 && info->si_code != SI_KERNEL ? info->si_signo : 0) {
	case SIGCHLD:
		return child;
	case SIGSEGV:
		return memory;
	case SIGBUS:
		return bus;
	case SIGFPE:
		return arithmetic;
	case SIGILL:
		return instruction;
	default:
		return NULL;
	}
}

static void print_origin(struct text *text, const siginfo_t *info)
{
	if (own_codes(info) && info->si_signo == SIGCHLD) {
		text_format(text, ", si_pid=%d, si_uid=%u, si_status=", info->si_pid, info->si_uid);
		if (info->si_code == CLD_EXITED)
			text_format(text, "%d", info->si_status);
		else
			print_signal(text, info->si_status);
		text_format(text, ", si_utime=%ld, si_stime=%ld", info->si_utime, info->si_stime);
	} else if (own_codes(info)) {
		text_string(text, ", si_addr=");
		print_pointer(text, (uintptr_t)info->si_addr);
	} else if (info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_QUEUE) {
		text_format(text, ", si_pid=%d, si_uid=%u", info->si_pid, info->si_uid);
	}
}

void print_signal_info(struct text *text, const siginfo_t *info)
{
	static const struct name senders[] = {NAME(SI_USER),  NAME(SI_KERNEL), NAME(SI_QUEUE), NAME(SI_TIMER),
	                                      NAME(SI_MESGQ), NAME(SI_SIGIO),  NAME(SI_TKILL), {0}};

	text_char(text, '{');
	if (info->si_signo) {
		text_string(text, "si_signo=");
		print_signal(text, info->si_signo);
		text_string(text, ", si_code=");
		print_named_value(text, own_codes(info) ? own_codes(info) : senders, (uint32_t)info->si_code);
		print_origin(text, info);
	}
	text_char(text, '}');
}

static void print_info(const struct pointee *pointee)
{
	print_signal_info(pointee->text, pointee->bytes);
}

const struct printer printer_signals = PRINTER_OF(uint64_t, print_signals);
const struct printer printer_action = {print_action, SPAN_ACTION, 3 * sizeof(uint64_t), 0, false};
const struct printer printer_signal_stack = PRINTER_OF(stack_t, print_signal_stack);
const struct printer printer_signal_info = PRINTER_OF(siginfo_t, print_info);
