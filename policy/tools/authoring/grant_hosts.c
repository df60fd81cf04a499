/* Drafts the rules with host(). They come first, since they also permit the files and calls that a look-up takes. */
#include "policy/describe/call.h"
#include "policy/tools/authoring/draft_steps.h"
#include "policy/tools/authoring/lookups.h"

static void grant_host(struct draft *draft, const char *name, const char *port, const char *review)
{
	const char *item = workspace_format(&draft->workspace, "host(\"%s\"%s)", name, port);

	add_grant(draft, (struct drafted_grant){TOPIC_NETWORK, "connect(*, ", item, review, NULL});
	draft->names_hosts = true;
}

/* Nothing can listen on port 0, so that permits the look-up alone. */
static void grant_lookup(struct draft *draft, const char *name)
{
	if (draft->was_refused_a_name)
		grant_host(draft, name, "",
		           "its look-up was refused, so the log shows no port; add the one that it needs.");
	else
		grant_host(draft, name, ", 0", NULL);
}

void grant_hosts(struct draft *draft)
{
	struct trie *reached = NEW(&draft->workspace, struct trie);
	struct request request;

	for (int of_lookups = 0; of_lookups < 2; of_lookups++) {
		for (size_t i = 0; i < draft->needs.count; i++) {
			const struct resolved_call *call = draft_need(draft, i);
			const char *name =
			        resolved_call_request(call, &request) ? address_host_name(&request.address) : NULL;

			if (!name || of_lookups != (address_is_lookup(call->address) ||
			                            sorts_addresses(&request, call->is_datagram)))
				continue;

			bool is_first = (*trie_value(&draft->workspace, reached, name, strlen(name)))++ == 0;

			if (!of_lookups)
				grant_host(draft, name,
				           workspace_format(&draft->workspace, ", %u", address_port(call->address)),
				           NULL);
			else if (is_first)
				grant_lookup(draft, name);
		}
	}
}
