/* Whether a model whose batch has grown still treats each sample by itself, found by running it. */
#ifndef OXL_TOOLS_CONVERT_BATCH_CHECK_H
#define OXL_TOOLS_CONVERT_BATCH_CHECK_H

#include "graph/patch.h"
#include "tools/convert.h"

/* `grown` takes twice the batch of `original`, which is `size`. Fails if it does not run, or mixes
 * samples; adds a note if that cannot be told. Stopping `change` ends the runs. */
oxl_status oxl_check_batch(const oxl_model *original, const oxl_model *grown, int64_t size,
                           oxl_change *change, oxl_conversion_report *report, oxl_error *err);

#endif
