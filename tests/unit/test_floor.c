/* Random policies: their filters, in the emulator and in the kernel, against the evaluator. */
#include "base/bpf.h"
#include "base/raw.h"
#include "base_arch.h"
#include "guards/floor/marks.h"
#include "guards/floor/trap_filter.h"
#include "policy/core/request/resolve.h"
#include "policy/tools/compile/compiler.h"
#include "sandboxd/launch/runtime_calls.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLICIES 400
#define LIVE_EVERY 8
#define SAMPLES 400
#define MOST_RULES 12
#define PICK(array) ((array)[roll(COUNT(array))])

/* Each way in which arguments become fields, and calls that the runtime makes too. */
static const enum call_id subjects[] = {
        CALL_read,    CALL_write,     CALL_lseek,     CALL_pread64,   CALL_preadv2, CALL_readv,
        CALL_fcntl,   CALL_ioctl,     CALL_mmap,      CALL_mprotect,  CALL_madvise, CALL_openat,
        CALL_open,    CALL_creat,     CALL_openat2,   CALL_mkdirat,   CALL_mkdir,   CALL_unlinkat,
        CALL_rmdir,   CALL_fchmod,    CALL_fchmodat,  CALL_fchownat,  CALL_fchown,  CALL_newfstatat,
        CALL_fstat,   CALL_faccessat, CALL_renameat2, CALL_socket,    CALL_connect, CALL_sendto,
        CALL_listen,  CALL_kill,      CALL_tkill,     CALL_tgkill,    CALL_clone,   CALL_fork,
        CALL_wait4,   CALL_waitid,    CALL_prlimit64, CALL_setrlimit, CALL_futex,   CALL_futex_wake,
        CALL_dup2,    CALL_dup3,      CALL_setuid,    CALL_ptrace,    CALL_prctl,   CALL_pkey_mprotect,
        CALL_mknodat, CALL_ftruncate, CALL_fchdir,    CALL_execve,    CALL_poll,    CALL_ppoll,
};
static const int64_t numbers[] = {
        0,      0,       0,      1,    1,  2,  3,    4,         7,         0x40,     0x41,           0x200,
        0x1000, 0x10000, O_PATH, 0644, -1, -2, -100, INT32_MAX, INT32_MIN, 1L << 32, (1L << 32) + 1, INT64_MAX,
};
static const char *const paths[] = {"/etc/passwd", "/etc", "/usr/bin/env", "/usr", "/nonexistent/x", ""};
static const char *const patterns[] = {"\"/etc/*\"", "\"/usr/bin/env\"", "\"/*\"", "\"*\"", "not(\"/etc/*\")"};
static const char *const actions[] = {"allow", "allow", "allow", "log", "deny", "errno(EIO)", "return(0)"};

static uint64_t seed;

static uint64_t roll(uint64_t limit)
{
	seed = seed * 6364136223846793005UL + 1442695040888963407UL;
	return (seed >> 33) % limit;
}

static int64_t number_for(const struct parameter *parameter)
{
	return (int64_t)parameter_value(parameter, PICK(numbers));
}

static void write_integer(struct text *text, const struct parameter *parameter, unsigned depth)
{
	static const char *const forms[] = {"has", "lacks", "within"};
	int64_t a = number_for(parameter), b = number_for(parameter);
	unsigned kind = roll(depth < 2 ? 6 : 4);

	if (kind < 2) {
		text_format(text, "%ld", a);
	} else if (kind == 2) {
		text_format(text, "%ld..%ld", a < b ? a : b, a < b ? b : a);
	} else if (kind == 3) {
		text_format(text, "%s(%ld)", PICK(forms), a);
	} else {
		text_string(text, kind == 4 ? "not(" : "any(");
		write_integer(text, parameter, depth + 1);
		text_string(text, ", ");
		write_integer(text, parameter, depth + 1);
		text_char(text, ')');
	}
}

static void write_call(struct text *text, enum call_id call)
{
	const struct spelling *spelling = call_spelling(call);

	text_format(text, "%s%s(", roll(5) ? "" : "raw.", spelling->name);
	for (unsigned i = 0; i < spelling->count; i++) {
		const struct parameter *parameter = &spelling_arguments(spelling)[i];

		text_string(text, i ? ", " : "");
		if (roll(spelling->count + 1) || parameter->field == NO_FIELD)
			text_char(text, '*');
		else if (parameter->kind == VALUE_PATH)
			text_string(text, PICK(patterns));
		else if (parameter->kind == VALUE_ADDRESS)
			text_string(text, roll(2) ? "inet(\"*\", 80)" : "null");
		else if (parameter->kind > VALUE_FD)
			text_string(text, roll(2) ? "null" : "not(null)");
		else
			write_integer(text, parameter, 0);
	}
	text_char(text, ')');
}

static void write_rule(struct text *text, enum call_id call)
{
	static const char *const groups[] = {"@path-read", "@path-write", "@path-any"};
	static const char *const sets[] = {"@basic-io", "@debug", "@file-system", "@process"};
	unsigned kind = roll(16);

	if (kind == 0)
		text_format(text, "%s(%s)", PICK(groups), PICK(patterns));
	else if (kind == 1)
		text_string(text, PICK(sets));
	else
		write_call(text, call);
	text_format(text, "%s:%s", roll(12) ? "" : " in \"/usr/bin/env\"", PICK(actions));
}

/* Rules on a few neighbours in `subjects`, so that they often meet. */
static enum call_id near(size_t first)
{
	return subjects[(first + roll(6)) % COUNT(subjects)];
}

struct trial {
	char texts[MOST_RULES + 1][512];
	const char *rules[MOST_RULES + 1];
	struct policy_input request;
	size_t first_subject;
	struct compiler *compiler;
	struct floor *floor;
	struct mark *marks;
	struct sock_filter filter[BPF_MAXINSNS];
	size_t length;
	struct seccomp_data samples[SAMPLES];
};

static void make_policy(struct trial *trial)
{
	do {
		compiler_free(&trial->compiler);
		trial->request = (struct policy_input){.rules = trial->rules, .rule_count = 2 + roll(MOST_RULES)};
		trial->first_subject = roll(COUNT(subjects));
		trial->rules[0] = roll(2) ? "mode:whitelist" : "mode:blacklist";
		for (size_t i = 1; i < trial->request.rule_count; i++) {
			struct text text = TEXT_OVER(trial->texts[i]);

			write_rule(&text, near(trial->first_subject));
			trial->rules[i] = trial->texts[i];
		}
		trial->compiler = compile(&trial->request, 0);
	} while (!trial->compiler->image);
}

static void make_floor(struct trial *trial, const struct gate *gate, size_t room)
{
	floor_free(&trial->floor);
	free(trial->marks);
	trial->floor = floor_for_runtime(&(struct settings){.policy = trial->compiler->image}, FLOOR_ON);
	trial->length = floor_write_filter(trial->floor, gate, trial->filter, room);
	assert_in_range(trial->length, 1, room);

	CLEANUP(landlock_free) struct landlock *landlock = landlock_create(trial->floor);

	trial->marks = floor_marks(trial->floor, landlock);
}

static uint64_t argument_for(enum call_id call, const struct parameter *parameter)
{
	static const struct open_how how = {.flags = O_WRONLY};
	static struct sockaddr_in address = {.sin_family = AF_INET};

	address.sin_port = htons(80);
	if (call == CALL_openat2 && parameter > spelling_arguments(call_spelling(call)) + 1)
		return parameter->kind == VALUE_POINTER ? (uintptr_t)&how : sizeof how;
	if (parameter->kind == VALUE_PATH)
		return (uintptr_t)PICK(paths);
	if (parameter->kind == VALUE_ADDRESS)
		return roll(2) ? (uintptr_t)&address : 0;
	if (strcmp(parameter->name, "addrlen") == 0)
		return roll(4) ? sizeof address : 0;
	/* With rubbish above the width that the kernel reads. */
	return (PICK(numbers) + (roll(4) ? 0 : roll(3) - 1)) ^ (parameter->bits < 64 && !roll(3) ? roll(99) << 32 : 0);
}

/* False if the call fails before it is judged. */
static bool evaluate(const struct trial *trial, enum call_id call, const uint64_t *arguments, struct verdict *verdict,
                     bool *is_about_paths)
{
	static struct request request;
	struct witness witness = {.program = roll(2) ? "/usr/bin/env" : "/usr/bin/id", .in_loader = !roll(8)};
	const struct plan *plan = policy_plan(trial->compiler->image, call);

	if (request_read(&request, &plain_task, call, arguments, NEED_ALL) < 0 || request_resolve(&request) < 0)
		return false;
	*verdict = policy_judge(trial->compiler->image, &request, &witness);
	*is_about_paths = plan->needs & NEED_PATHS || request.acts[0].operation == OP_open;
	return true;
}

static void fail_on(const struct trial *trial, const struct seccomp_data *data, struct verdict verdict,
                    const char *what)
{
	for (size_t i = 0; i < trial->request.rule_count; i++)
		print_error("%s\n", trial->rules[i]);
	fail_msg("%s: %s(%llx, %llx, %llx, %llx, %llx, %llx), decided by %s", what,
	         call_spelling(call_from_number(data->nr))->name, data->args[0], data->args[1], data->args[2],
	         data->args[3], data->args[4], data->args[5],
	         image_string(trial->compiler->image, image_rule(trial->compiler->image, verdict.rule)->text));
}

static uint32_t emulate(const struct trial *trial, struct seccomp_data data, uintptr_t caller)
{
	data.instruction_pointer = caller;
	return bpf_run(trial->filter, trial->length, &data);
}

static bool has_only_exact_rules(const struct trial *trial, enum call_id call)
{
	const struct policy_image *policy = trial->compiler->image;

	for (const uint16_t *operation = call_operations(call); *operation; operation++) {
		struct clause_walk walk = clause_walk_start(policy, *operation, false);

		for (const struct clause *clause; (clause = clause_walk_next(policy, &walk));)
			if (trial->marks[clause->rule].hold > HOLD_EXACT)
				return false;
	}
	return !floor_is_widened(trial->floor, call);
}

static unsigned permitted, refused_exactly;

static void compare(struct trial *trial, const struct gate *gate, struct seccomp_data *data)
{
	enum call_id call = roll(8) ? near(trial->first_subject) : PICK(subjects);
	const struct spelling *spelling = call_spelling(call);
	uint64_t arguments[CALL_ARGUMENTS] = {0};
	struct verdict verdict;
	bool is_about_paths;

	for (unsigned i = 0; i < spelling->count; i++)
		arguments[i] = argument_for(call, &spelling_arguments(spelling)[i]);
	*data = (struct seccomp_data){.nr = call_number(call_number(call) >= 0 ? call : CALL_read),
	                              .arch = CPU_AUDIT_ARCH};
	memcpy(data->args, arguments, sizeof arguments);
	if (call_number(call) < 0 || !evaluate(trial, call, arguments, &verdict, &is_about_paths))
		return;

	bool forwarded = emulate(trial, *data, gate->start) == SECCOMP_RET_ALLOW;
	bool own = emulate(trial, *data, gate->runtime_start) == SECCOMP_RET_ALLOW;

	if (action_permits(verdict.action)) {
		permitted++;
		if (!forwarded || !own)
			fail_on(trial, data, verdict, "the floor is stricter");
	} else if (trial->marks[verdict.rule].hold == HOLD_EXACT && verdict.reason == REASON_RULE) {
		refused_exactly++;
		if (forwarded || own)
			fail_on(trial, data, verdict, "an exact rule is not held");
	} else if (verdict.rule == 0 && forwarded && !is_about_paths && has_only_exact_rules(trial, call)) {
		fail_on(trial, data, verdict, "an unlisted call passes");
	}
}

/* Each of the filter's results becomes an errno of its own, so that no call is made. */
static uint32_t as_errno(uint32_t result)
{
	return result == SECCOMP_RET_ALLOW          ? 1001
	       : result == SECCOMP_RET_KILL_PROCESS ? 1002
	                                            : result & SECCOMP_RET_DATA;
}

static _Noreturn void answer_in_kernel(struct trial *trial, long *answers)
{
	for (size_t i = TRAP_FILTER_LENGTH; i < trial->length; i++)
		if (trial->filter[i].code == (BPF_RET | BPF_K))
			trial->filter[i].k = SECCOMP_RET_ERRNO | as_errno(trial->filter[i].k);
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (RAW(seccomp, SECCOMP_SET_MODE_FILTER, 0, (&(struct sock_fprog){trial->length, trial->filter})) < 0)
		_exit(1);
	for (size_t i = 0; i < SAMPLES; i++) {
		const unsigned long long *a = trial->samples[i].args;

		answers[i] = raw_call(a[0], a[1], a[2], a[3], a[4], a[5], trial->samples[i].nr);
	}
	for (;;)
		raw_call(0, 0, 0, 0, 0, 0, GATE_KILL_PROCESS);
}

static void compare_live(struct trial *trial, uintptr_t caller)
{
	long *answers =
	        mmap(NULL, SAMPLES * sizeof *answers, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	if (fork() == 0)
		answer_in_kernel(trial, answers);
	assert_true(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
	for (size_t i = 0; i < SAMPLES; i++)
		assert_int_equal(-answers[i], as_errno(emulate(trial, trial->samples[i], caller)));
	munmap(answers, SAMPLES * sizeof *answers);
}

static void run_trials(unsigned count, size_t room)
{
	static struct trial trial;
	/* The one system call instruction of raw_call() is in turn the forwarding gate and the runtime's. */
	const uintptr_t start = (uintptr_t)raw_call, size = 128;

	for (unsigned round = 0; round < count; round++) {
		bool is_own = round / LIVE_EVERY % 2;
		const struct gate gate = is_own ? (struct gate){start - size, start, start + size}
		                                : (struct gate){start, start + size, start + 2 * size};

		make_policy(&trial);
		make_floor(&trial, &gate, room);
		for (size_t i = 0; i < SAMPLES; i++)
			compare(&trial, &gate, &trial.samples[i]);
		if (round % LIVE_EVERY == 0)
			compare_live(&trial, start);
	}
}

TEST(the_filter_is_never_stricter_and_holds_exact_rules)
{
	run_trials(POLICIES, BPF_MAXINSNS);
	assert_true(permitted > POLICIES * SAMPLES / 5);
	assert_true(refused_exactly > POLICIES * SAMPLES / 50);
}

TEST(so_does_a_filter_that_had_to_widen)
{
	run_trials(POLICIES / 4, 170);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_filter_is_never_stricter_and_holds_exact_rules),
	        cmocka_unit_test(so_does_a_filter_that_had_to_widen),
	};
	const char *chosen = getenv("SEED");

	seed = chosen ? strtoull(chosen, NULL, 0) : 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
