/* A policy's floor as a run on this host would build it, for the subcommands that report on it. */
#pragma once

#include "guards/floor/marks.h"
#include "policy/tools/compile/written_call.h"

struct floor_model {
	enum floor_mode mode;
	struct floor *floor;
	struct landlock *landlock; /* under the full floor, the supervisor's */
	size_t instructions;       /* of the seccomp filter */
	struct mark *marks;        /* after floor_model_mark() */
	int error;                 /* a negative errno, if a run could not build it */
};

struct floor_model floor_model_create(const struct policy_image *policy, enum floor_mode mode);
/* Leaves `marks` NULL if there is no memory. */
void floor_model_mark(struct floor_model *model);
void floor_model_free(struct floor_model *model);

/* One for each layer of a policy. */
struct floor_models {
	unsigned count;
	struct floor_model layers[LAYER_LIMIT];
};

struct floor_models floor_models_create(const struct compiler *compiler, enum floor_mode mode);
void floor_models_free(struct floor_models *models);
/* How the floor would refuse a call that the policy permits, or NULL. */
const char *floor_models_refusal(const struct floor_models *models, const struct written_call *written);
