/* Keeps outputs for the next run's inputs. Private to src/engine. */
#ifndef OXL_ENGINE_FEEDBACK_H
#define OXL_ENGINE_FEEDBACK_H

#include "lower/binding.h"

/* What the last run left, or {0}. It is borrowed, and its data need not be dense. */
oxl_datum oxl_cached_input(const oxl_cache *cache);
oxl_status oxl_copy_cache(const oxl_cache *cache, oxl_tensor *copy, oxl_error *err);

void oxl_note_rooms(oxl_binding *binding); /* Once a run's inputs are set. */
/* After a run that succeeded. */
oxl_status oxl_keep_caches(oxl_binding *binding, oxl_datum *outputs, oxl_error *err);

#endif
