#include "base/datum.h"

#include <stdatomic.h>
#include <string.h>

/* Each container that shares these sees a run of them. Items never change, but the first to claim
 * the place before `first` or the one at `end` may fill it. */
typedef struct oxl_shared_items {
  atomic_size_t references, first, end;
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

static bool claim_place(const oxl_datum *in, size_t at) {
  shared_items *shared = in->shared;
  size_t first = (size_t)(in->items - shared->items), end = first + in->count;
  if (at == in->count)
    return end < shared->capacity && atomic_compare_exchange_strong(&shared->end, &end, end + 1);
  return !at && first && atomic_compare_exchange_strong(&shared->first, &first, first - 1);
}

/* With room for `before` more items at the front, and `after` at the back. None is filled in. */
static oxl_status create_shared(oxl_datum *out, oxl_kind kind, size_t count, size_t before,
                                size_t after, oxl_error *err) {
  size_t capacity = before + count + after;
  shared_items *shared = capacity < PTRDIFF_MAX / sizeof(oxl_datum)
                             ? oxl_realloc(NULL, 1, sizeof *shared + capacity * sizeof(oxl_datum))
                             : NULL;
  if (!shared) return oxl_no_memory(err);
  atomic_init(&shared->references, 1);
  atomic_init(&shared->first, before);
  atomic_init(&shared->end, before + count);
  shared->capacity = capacity;
  *out = (oxl_datum){kind, .items = shared->items + before, count, shared};
  return OXL_OK;
}

oxl_status oxl_datum_create_shared(oxl_datum *datum, oxl_kind kind, size_t count, oxl_error *err) {
  OXL_TRY(create_shared(datum, kind, count, 0, 0, err));
  memset(datum->items, 0, count * sizeof *datum->items);
  return OXL_OK;
}

static oxl_status splice_anew(oxl_datum *out, const oxl_datum *in, size_t at, size_t removed,
                              const oxl_datum *added, oxl_error *err) {
  size_t put = added != NULL, count = in->count - removed + put;
  bool at_back = added && at == in->count, at_front = added && !at && !at_back;
  size_t before = at_front ? count : 0, after = at_front || at_back ? count : 0;
  OXL_TRY(create_shared(out, in->kind, count, before, after, err));
  for (size_t i = 0; i < count; i++) {
    const oxl_datum *item = added && i == at ? added : &in->items[i < at ? i : i - put + removed];
    if (item->tensor.storage) { /* Long lists are copied often, and this is quicker. */
      out->items[i] = *item;
      oxl_storage_hold(item->tensor.storage);
      continue;
    }
    oxl_status status = oxl_datum_keep(&out->items[i], item, err);
    if (status == OXL_OK) continue;
    atomic_store(&out->shared->end, before + i);
    return status;
  }
  return OXL_OK;
}

oxl_status oxl_datum_splice(oxl_datum *out, const oxl_datum *in, size_t at, size_t removed,
                            const oxl_datum *added, oxl_error *err) {
  oxl_datum made = {0};
  oxl_status status = OXL_OK;
  if (in->shared && !added && (at == 0 || at + removed == in->count)) {
    made = oxl_datum_share(in, at ? 0 : removed, in->count - removed);
  } else if (in->shared && added && claim_place(in, at)) {
    made = oxl_datum_share(in, 0, in->count + 1);
    made.items -= at < in->count;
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
  for (size_t i = 0; i < count; i++) {
    if (items[i].kind == OXL_TENSOR)
      oxl_storage_release(items[i].tensor.storage);
    else
      oxl_datum_release(&items[i]);
  }
}

void oxl_datum_release(oxl_datum *datum) {
  oxl_tensor_release(&datum->tensor);
  shared_items *shared = datum->shared;
  if (shared && atomic_fetch_sub(&shared->references, 1) == 1) {
    size_t first = atomic_load(&shared->first);
    release_items(shared->items + first, atomic_load(&shared->end) - first);
    oxl_free(shared);
  } else if (!shared && datum->items) {
    release_items(datum->items, datum->count);
    oxl_free(datum->items);
  }
  *datum = (oxl_datum){0};
}
