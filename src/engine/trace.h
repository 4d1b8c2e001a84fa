/* Following a run closely enough to time it. It costs nothing while no tracer is set. */
#ifndef OXL_ENGINE_TRACE_H
#define OXL_ENGINE_TRACE_H

#include "engine/engine.h"
#include "lower/binding.h"

typedef struct oxl_tracer {
  /* The segment's steps are about to run. Those of a subgraph come while its node is evaluated. */
  oxl_status (*begin)(struct oxl_tracer *tracer, const oxl_binding *binding, oxl_segment *segment,
                      oxl_error *err);
  void (*stepped)(struct oxl_tracer *tracer, size_t index); /* Counted from the segment's first. */
  void (*evaluated)(struct oxl_tracer *tracer, const oxl_segment *segment);
} oxl_tracer;

/* Between any two runs; NULL takes it away. A watcher sees nothing of a run that is traced. */
void oxl_session_trace(oxl_session *session, oxl_tracer *tracer);

#endif
