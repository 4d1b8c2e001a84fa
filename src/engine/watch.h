/* Seeing the values of a plan as it runs. Marking a value as an output would change the plan, and
 * so hide a fault of fusion; watching changes no step. */
#ifndef OXL_ENGINE_WATCH_H
#define OXL_ENGINE_WATCH_H

#include "engine/engine.h"

/* A node's output, at a moment when it lies whole in memory. It lasts for the watcher's call. */
typedef struct oxl_sighting {
  /* Of oxl_program_model. With an id below the value_count of the model that was compiled, it
   * stands for that model's value of the same id. Its producer's origin tells the pass. */
  const oxl_value *value;
  /* The step that has just run, if the value's producer is among its nodes; else NULL. */
  const oxl_step *step;
  oxl_datum datum;
  const int64_t *strides; /* Of a tensor, in elements; NULL if it is dense. */
} oxl_sighting;

/* Called for each value that the plan stores, in the order in which they are made, and in each
 * iteration of a subgraph. A value that fusion or a pass has removed is never seen. A failure ends
 * the run. */
typedef oxl_status oxl_watcher(void *context, const oxl_sighting *seen, oxl_error *err);
/* Before the session's first run. */
void oxl_session_watch(oxl_session *session, oxl_watcher *watcher, void *context);

/* A dense datum that outlives the sighting. The plan holds some int8 values as uint8, 128 higher;
 * that is undone if `as_written`, the value's type in the model that was compiled, is int8. */
oxl_status oxl_sighting_keep(oxl_datum *out, const oxl_sighting *seen, oxl_dtype as_written,
                             oxl_error *err);

/* The clone that the passes have rewritten. A value that they folded has an initializer there. */
const oxl_model *oxl_program_model(const oxl_program *program);

#endif
