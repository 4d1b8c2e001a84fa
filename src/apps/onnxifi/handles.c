/* A handle is a place in one table, below a serial number that tells its tenants apart. */
#include "apps/onnxifi/objects.h"

typedef struct {
  uintptr_t handle; /* 0 while the place is free. */
  ifi_kind kind;
  void *object;
  size_t next_free; /* A place plus one, or 0. */
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OXL_ARRAY(entry) table;
static size_t first_free, used;
static uintptr_t serial;

oxl_error *ifi_error(void) {
  static _Thread_local oxl_error error;
  return &error;
}

static onnxStatus take_place(ifi_kind kind, void *object, void **handle) {
  if (used == IFI_MOST_HANDLES)
    return ifi_fail(NO_SYSTEM_RESOURCES, "%d handles are open already", IFI_MOST_HANDLES);
  if (!first_free && !OXL_PUSH(&table, (entry){0})) return ifi_no_memory();
  size_t place = (first_free ? first_free : table.count) - 1;
  first_free = table.items[place].next_free;
  serial = serial % (UINTPTR_MAX >> IFI_PLACE_BITS) + 1;
  table.items[place] = (entry){serial << IFI_PLACE_BITS | place, kind, object};
  used++;
  *handle = (void *)table.items[place].handle;  // NOLINT(performance-no-int-to-ptr): never followed
  return IFI(SUCCESS);
}

/* The table goes with the last handle, so that unloading the library leaks nothing. */
static void free_place(entry *e) {
  *e = (entry){.next_free = first_free};
  first_free = (size_t)(e - table.items) + 1;
  if (--used) return;
  oxl_free(table.items);
  memset(&table, 0, sizeof table);
  first_free = 0;
}

static entry *entry_of(const void *handle) {
  size_t place = (uintptr_t)handle % IFI_MOST_HANDLES;
  bool is_open = handle && place < table.count && table.items[place].handle == (uintptr_t)handle;
  return is_open ? &table.items[place] : NULL;
}

onnxStatus ifi_handle_open(ifi_kind kind, void *object, void **handle) {
  pthread_mutex_lock(&lock);
  onnxStatus status = take_place(kind, object, handle);
  pthread_mutex_unlock(&lock);
  return status;
}

void ifi_handle_fill(void *handle, void *object) {
  pthread_mutex_lock(&lock);
  entry *e = entry_of(handle);
  if (e) e->object = object;
  if (e && !object) free_place(e);
  pthread_mutex_unlock(&lock);
}

void *ifi_handle_find(ifi_kind kind, const void *handle, bool closes) {
  pthread_mutex_lock(&lock);
  entry *e = entry_of(handle);
  void *object = e && e->kind == kind ? e->object : NULL;
  if (object && closes)
    free_place(e);
  else if (object && kind == IFI_EVENT)
    oxl_event_retain(object);
  else if (object)
    atomic_fetch_add((atomic_size_t *)object, 1);
  pthread_mutex_unlock(&lock);
  return object;
}
