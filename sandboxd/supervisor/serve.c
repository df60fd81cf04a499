/* The steps of every request: find out who sends it, serve it as that caller, and reply. */
#include "base/raw.h"
#include "sandboxd/supervisor/call.h"
#include "sandboxd/supervisor/code_files.h"
#include "sandboxd/supervisor/hints.h"
#include "sandboxd/supervisor/likeness.h"
#include "sandboxd/supervisor/reports.h"
#include "sandboxd/supervisor/site_cache.h"

#include <errno.h>
#include <unistd.h>

static void serve_narrowing(struct caller *caller)
{
	uint64_t narrowing = smaller(caller_header(caller)->arguments[0], UINT8_MAX);

	caller_reply_descriptor(caller, token_narrow(caller->token, (enum narrowing)narrowing,
	                                             packet_descriptor(&caller->request, LENT_SUBJECT),
	                                             caller_header(caller)->arguments[1] % TRIGGER_SETS));
}

static void serve_bequest(struct caller *caller)
{
	(void)!packet_send(&caller->request, supervisor.given.bequests, 0);
}

/* A request of any other kind is dropped. */
static const struct service {
	void (*serve)(struct caller *caller);
	bool acts_as_caller;
	unsigned (*needs)(const struct caller *caller); /* enum likeness_need; may be NULL */
	bool needs_only_pid;                            /* so it is served even if its sender has died */
} services[] = {
        [REQUEST_CALL] = {serve_call, true, call_needs},
        [REQUEST_NAME] = {serve_name, false, NULL},
        [REQUEST_REOPEN] = {serve_reopen, true, NULL},
        [REQUEST_NARROW] = {serve_narrowing, false, NULL},
        [REQUEST_RECORD] = {serve_record, false, NULL},
        [REQUEST_MESSAGE] = {serve_message, false, NULL, true},
        [REQUEST_HINT] = {serve_hint, false, NULL, true},
        [REQUEST_KIND] = {serve_kind, false, NULL, true},
        [REQUEST_BEQUEST] = {serve_bequest, false, NULL, true},
        [REQUEST_EMPTY_PARTS] = {serve_empty_parts, false, NULL, true},
};

static int serve_as(struct caller *caller, const struct service *service)
{
	unsigned needs = service->needs ? service->needs(caller) : 0;
	int error = likeness_learn(caller, needs) ? caller_start(caller) : -EACCES;

	if (!error && service->acts_as_caller)
		error = likeness_run(caller, needs, service->serve);
	else if (!error)
		service->serve(caller);
	namespaces_close(&caller->namespaces);
	return error;
}

static int serve_known(struct caller *caller)
{
	const struct packet_header *header = caller_header(caller);

	if (header->kind >= COUNT(services) || !services[header->kind].serve || header->call >= CALL_COUNT)
		return -EINVAL;
	/* The supervisor can be made to send a reply on the channel, and must not take itself for a caller. */
	if (getsid(caller->sender.pid) == supervisor.session)
		return -EACCES;
	if (services[header->kind].needs_only_pid) {
		services[header->kind].serve(caller);
		return 0;
	}
	caller->token = token_take(packet_descriptor(&caller->request, LENT_TOKEN));

	int error = caller->token ? serve_as(caller, &services[header->kind]) : -EACCES;

	token_release(caller->token);
	return error;
}

/* To close a socket that lingers takes as long as its owner likes. A watch without a reply is soon interrupted. */
static void close_all(struct caller *caller, int reply)
{
	watch_begin(&caller->watch, -1, caller->sender.pid);
	caller->watch.thread = caller->worker;
	packet_close(&caller->reply, -1);
	packet_close(&caller->request, reply);
	raw_close(&reply);
	watch_end(&caller->watch);
}

void serve(struct caller *caller, int error)
{
	int reply = packet_descriptor(&caller->request, LENT_REPLY);

	packet_start(&caller->reply, caller->reply_memory, sizeof caller->reply_memory, REPLY_NOT_MADE);
	watch_begin(&caller->watch, reply, caller->sender.pid);
	error = error ? -ENFILE : serve_known(caller);
	watch_end(&caller->watch);
	if (error)
		caller_reply(caller, error);
	/* It never waits for a caller, and closes the reply's socket after all else. */
	if (reply >= 0 && packet_send(&caller->reply, reply, MSG_DONTWAIT) == -ETOOMANYREFS) {
		packet_close(&caller->reply, -1);
		caller_reply(caller, -ENFILE);
		(void)!packet_send(&caller->reply, reply, MSG_DONTWAIT);
	}
	close_all(caller, reply);
}
