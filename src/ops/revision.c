#include "ops/revision.h"

static bool same_dims(oxl_declared_dim a, oxl_declared_dim b) {
  return a.size == b.size && (a.name && b.name ? !strcmp(a.name, b.name) : a.name == b.name);
}

static bool revise_dims(const oxl_symbols *symbols, const oxl_revision *r, oxl_type_draft *draft) {
  const oxl_shape *shape = &r->found->shape;
  int rank = draft->levels->rank;
  bool has_shape = r->found->kind && shape->rank >= 0, changed = false;
  for (int i = 0; i < rank; i++) {
    oxl_declared_dim was = draft->dims[i], now = {-1};
    if (has_shape) now = oxl_declare_dim(symbols, shape->dims[i], &draft->names[i]);
    bool known = now.size >= 0 || now.name;
    bool moved = known && (!r->old->kind || r->old->shape.rank != rank ||
                           r->old->shape.dims[i] != shape->dims[i]);
    bool replaced =
        was.size >= 0 ? now.size >= 0 || moved || (!known && r->doubtful) : moved && r->narrows;
    if (!replaced || same_dims(was, now)) continue;
    draft->dims[i] = now;
    changed = true;
  }
  return changed;
}

const oxl_type *oxl_revised_type(const oxl_symbols *symbols, const oxl_revision *r,
                                 const oxl_type *type, oxl_type_draft *draft) {
  const oxl_fact *found = r->found;
  const oxl_type *inferred = oxl_draft_type(draft, symbols, found);
  if (!type || (!type->kind && !type->is_opaque)) return r->is_port && inferred ? inferred : type;
  if (type->kind != OXL_TENSOR || (found->kind && found->kind != OXL_TENSOR))
    return oxl_fact_conflicts(found, type) || (r->doubtful && inferred) ? inferred : type;

  oxl_type *tensor = draft->levels;
  bool has_shape = found->kind && found->shape.rank >= 0;
  *tensor =
      (oxl_type){OXL_TENSOR, found->dtype ? found->dtype : type->dtype, type->rank, draft->dims};
  if (has_shape && (type->rank >= 0 || r->is_port)) tensor->rank = found->shape.rank;
  if (!has_shape && r->doubtful && !r->is_port) tensor->rank = OXL_UNKNOWN_RANK;
  for (int i = 0; i < tensor->rank; i++)
    draft->dims[i] = tensor->rank == type->rank ? type->dims[i]
                     : r->narrows ? oxl_declare_dim(symbols, found->shape.dims[i], &draft->names[i])
                                  : (oxl_declared_dim){-1};
  bool changed = tensor->rank != type->rank || revise_dims(symbols, r, draft);
  return changed || tensor->dtype != type->dtype ? tensor : type;
}
