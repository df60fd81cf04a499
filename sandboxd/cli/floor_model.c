#include "sandboxd/cli/floor_model.h"

#include "guards/floor/delegation.h"
#include "guards/floor/full_limitations.h"
#include "guards/floor/trap_filter.h"
#include "policy/core/request/resolve.h"
#include "sandboxd/launch/runtime_calls.h"

#include <errno.h>
#include <stdlib.h>

/* A run chooses its own number, and gets a filter of the same length. */
#define SOME_CHANNEL 1024

/* As sandboxd/launch/log_target.c chooses it. */
static const char *socket_named(const char *variable, const char *usual)
{
	const char *path = getenv(variable);

	return path && *path ? path : usual;
}

struct floor_model floor_model_create(const struct policy_image *policy, enum floor_mode mode)
{
	static struct sock_filter filter[BPF_MAXINSNS];
	const struct gate gate = {.start = 1, .runtime_start = 2, .end = 3};
	struct floor_model model = {.mode = mode,
	                            .floor = floor_for_runtime(&(struct settings){.policy = policy}, mode)};

	if (model.floor && mode == FLOOR_FULL && floor_must_pin_channel(model.floor))
		floor_pin_channel(model.floor, SOME_CHANNEL);
	if (model.floor)
		model.instructions = mode == FLOOR_OFF
		                             ? TRAP_FILTER_LENGTH + 1
		                             : floor_write_filter(model.floor, &gate, filter, filter_room(policy));
	model.landlock = model.instructions ? landlock_create(model.floor) : NULL;
	/* A run grants the runtime these two, and with them their neighbours. */
	if (model.landlock) {
		landlock_grant_socket(model.landlock, socket_named("DETOX_SYSLOG", "/dev/log"));
		landlock_grant_socket(model.landlock, socket_named("DETOX_JOURNAL", "/run/systemd/journal/socket"));
	}
	model.error = !model.landlock ? -ENOMEM : mode == FLOOR_OFF ? 0 : landlock_error(model.landlock);
	return model;
}

void floor_model_mark(struct floor_model *model)
{
	model->marks = model->landlock ? floor_marks(model->floor, model->landlock) : NULL;
}

void floor_model_free(struct floor_model *model)
{
	free(model->marks);
	landlock_free(&model->landlock);
	floor_free(&model->floor);
}

static const char *model_refusal(const struct floor_model *model, const struct written_call *written)
{
	bool is_full = model->mode == FLOOR_FULL;
	struct request request;

	if (written->is_hook || model->mode == FLOOR_OFF)
		return NULL;
	if (model->error)
		return "it cannot be built on this host, so the program would not start";

	const char *refusal = is_full ? full_refusal_of_call(model->floor, written->call, written->arguments) : NULL;
	/* Landlock does not look at a call on a descriptor. */
	bool is_resolved = !written->opened &&
	                   request_read(&request, &plain_task, written->call, written->arguments,
	                                NEED_PATHS | NEED_STRUCTS) >= 0 &&
	                   request_resolve(&request) >= 0;

	if (!is_resolved)
		return refusal;
	refusal = floor_refusal_of(model->landlock, &request) ?: refusal;
	return refusal || !is_full ? refusal : full_refusal_of_paths(model->floor, &request);
}

struct floor_models floor_models_create(const struct compiler *compiler, enum floor_mode mode)
{
	struct floor_models models = {0};

	for (const struct compiler *layer; (layer = compiler_layer(compiler, models.count));)
		models.layers[models.count++] = floor_model_create(layer->image, mode);
	return models;
}

void floor_models_free(struct floor_models *models)
{
	while (models->count)
		floor_model_free(&models->layers[--models->count]);
}

const char *floor_models_refusal(const struct floor_models *models, const struct written_call *written)
{
	const char *refusal = NULL;

	for (unsigned i = 0; !refusal && i < models->count; i++)
		refusal = model_refusal(&models->layers[i], written);
	return refusal;
}
