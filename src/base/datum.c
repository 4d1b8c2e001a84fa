#include "base/datum.h"

#include <stdatomic.h>

/* Each container that shares these sees a run of them. Items never change, but the first to claim
 * the place after the last may fill it. */
typedef struct oxl_shared_items {
  atomic_size_t references, used;
  size_t capacity;
  oxl_datum items[];
} shared_items;

oxl_datum oxl_borrow(oxl_dtype dtype, int rank, const int64_t *dims, const void *data) {
  oxl_tensor tensor = {dtype, {rank}, (void *)data};
  for (int i = 0; i < rank && i < OXL_MAX_RANK; i++) tensor.shape.dims[i] = dims[i];
  return oxl_datum_of(tensor);
}

oxl_status oxl_datum_create(oxl_datum *datum, oxl_kind kind, size_t count, oxl_error *err) {
  oxl_datum *items = oxl_alloc(count, sizeof *items);
  if (!items) return oxl_no_memory(err);
  *datum = (oxl_datum){.kind = kind, .items = items, .count = count};
  return OXL_OK;
}

oxl_datum oxl_datum_share(const oxl_datum *in, size_t first, size_t count) {
  atomic_fetch_add_explicit(&in->shared->references, 1, memory_order_relaxed);
  return (oxl_datum){in->kind, .items = in->items + first, count, in->shared};
}

static bool claim_next_place(const oxl_datum *in) {
  size_t end = (size_t)(in->items - in->shared->items) + in->count;
  return end < in->shared->capacity &&
         atomic_compare_exchange_strong(&in->shared->used, &end, end + 1);
}

static oxl_status create_shared(oxl_datum *out, oxl_kind kind, size_t count, size_t capacity,
                                oxl_error *err) {
  shared_items *shared = capacity < PTRDIFF_MAX / sizeof(oxl_datum)
                             ? oxl_alloc(1, sizeof *shared + capacity * sizeof(oxl_datum))
                             : NULL;
  if (!shared) return oxl_no_memory(err);
  atomic_init(&shared->references, 1);
  atomic_init(&shared->used, count);
  shared->capacity = capacity;
  *out = (oxl_datum){kind, .items = shared->items, count, shared};
  return OXL_OK;
}

oxl_status oxl_datum_create_shared(oxl_datum *datum, oxl_kind kind, size_t count, oxl_error *err) {
  return create_shared(datum, kind, count, count, err);
}

static oxl_status splice_anew(oxl_datum *out, const oxl_datum *in, size_t at, size_t removed,
                              const oxl_datum *added, oxl_error *err) {
  size_t put = added != NULL, count = in->count - removed + put;
  OXL_TRY(create_shared(out, in->kind, count, added && at == in->count ? 2 * count : count, err));
  for (size_t i = 0; i < count; i++) {
    const oxl_datum *item = added && i == at ? added : &in->items[i < at ? i : i - put + removed];
    OXL_TRY(oxl_datum_keep(&out->items[i], item, err));
  }
  return OXL_OK;
}

oxl_status oxl_datum_splice(oxl_datum *out, const oxl_datum *in, size_t at, size_t removed,
                            const oxl_datum *added, oxl_error *err) {
  oxl_datum made = {0};
  oxl_status status = OXL_OK;
  if (in->shared && !added && (at == 0 || at + removed == in->count)) {
    made = oxl_datum_share(in, at ? 0 : removed, in->count - removed);
  } else if (in->shared && added && at == in->count && claim_next_place(in)) {
    made = oxl_datum_share(in, 0, in->count + 1);
    status = oxl_datum_keep(&made.items[at], added, err);
  } else {
    status = splice_anew(&made, in, at, removed, added, err);
  }
  if (status != OXL_OK) oxl_datum_release(&made);
  *out = made;
  return status;
}

oxl_status oxl_datum_keep(oxl_datum *out, const oxl_datum *in, oxl_error *err) {
  if (in->kind != OXL_TENSOR) return oxl_datum_splice(out, in, 0, 0, NULL, err);
  oxl_tensor kept;
  oxl_status status = oxl_tensor_keep(&kept, &in->tensor, err);
  *out = status == OXL_OK ? oxl_datum_of(kept) : (oxl_datum){0};
  return status;
}

oxl_status oxl_datum_copy(oxl_datum *out, const oxl_datum *in, oxl_error *err) {
  *out = (oxl_datum){in->kind};
  oxl_status status = in->kind == OXL_TENSOR
                          ? oxl_tensor_convert(&out->tensor, &in->tensor, in->tensor.dtype, err)
                          : oxl_datum_create(out, in->kind, in->count, err);
  for (size_t i = 0; status == OXL_OK && i < out->count; i++)
    status = oxl_datum_copy(&out->items[i], &in->items[i], err);
  if (status != OXL_OK) oxl_datum_release(out);
  return status;
}

static void release_items(oxl_datum *items, size_t count) {
  for (size_t i = 0; i < count; i++) oxl_datum_release(&items[i]);
}

void oxl_datum_release(oxl_datum *datum) {
  oxl_tensor_release(&datum->tensor);
  shared_items *shared = datum->shared;
  if (shared && atomic_fetch_sub(&shared->references, 1) == 1) {
    release_items(shared->items, atomic_load(&shared->used));
    oxl_free(shared);
  } else if (!shared && datum->items) {
    release_items(datum->items, datum->count);
    oxl_free(datum->items);
  }
  *datum = (oxl_datum){0};
}
