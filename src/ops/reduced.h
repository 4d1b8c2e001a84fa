/* What differs in a reduced runtime, which is built with only some operators. */
#ifndef OXL_OPS_REDUCED_H
#define OXL_OPS_REDUCED_H

#include "base/text.h"
#include "ops/facts.h"

/* OXL_KEEPS takes the name of an operator, or of one of the extras below. */
#ifdef OXL_REDUCED
#include "kept_operators.h"
#define OXL_KEEPS(name) OXL_KEEPS_##name
enum { OXL_IS_REDUCED = 1 };
#else
#define OXL_KEEPS(name) 1
#define OXL_LEFT_OUT ""
enum { OXL_IS_REDUCED = 0 };
#endif

/* At the start of a line in src/passes, this says that the engine's passes can bring the operators
 * `made` into a model that has all of `from`. A reduced runtime then holds them too. */
#define OXL_MAKES(made, from) _Static_assert(1, made from)

/* Whether the full library has the node's operator, and this one does not. */
bool oxl_is_left_out(const oxl_node *node);

/* Extras are large kernels that only make some nodes faster. A config asks for them in a comment.
 */
enum { OXL_EXTRA_WINOGRAD = 1, OXL_EXTRA_WIDE_DEPTHWISE = 2, OXL_EXTRA_ALL_TYPES = 4 };
/* Those that the graph, whose functions have been inlined, may gain from. */
unsigned oxl_extras_for(const oxl_facts *facts, const oxl_graph *graph);
void oxl_print_extras(unsigned extras, oxl_text *text); /* The config's line, with no newline. */
/* Sets `warning`, unless it is set, if the graph would gain from some that this build lacks. */
void oxl_warn_of_extras(const oxl_facts *facts, const oxl_graph *graph, oxl_error *warning);

#endif
