/* Threads in a browser. One starts only once its parent has gone back to the event loop, so waiting
 * for its end could take for ever. A pool does not wait for a thread that is late; so only pools
 * get threads, and a pool that is freed is kept for the next that is asked for. The linker's --wrap
 * sends the calls here. */
#include "base/threads.h"

#include <errno.h>
#include <pthread.h>

#include "apps/wasm/host.h"
#include "base/memory.h"

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
__typeof__(oxl_thread_pool_create) __real_oxl_thread_pool_create, __wrap_oxl_thread_pool_create;
__typeof__(oxl_thread_pool_free) __wrap_oxl_thread_pool_free;
int __wrap_oxl_core_count(void);

enum { MOST_POOLS_WITH_THREADS = 4 };

typedef struct {
  oxl_thread_pool *pool;
  int threads;
  bool is_lent;
} kept_pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OXL_ARRAY(kept_pool) pools;
static int core_count = 1, threads_left;
static _Thread_local bool is_making_pool;

void wasm_set_threads(int threads) {
  core_count = threads;
  threads_left = MOST_POOLS_WITH_THREADS * (threads - 1);
}

int __wrap_oxl_core_count(void) { return core_count; }

/* A pool's other threads do the share of one that never starts. */
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
  if (!is_making_pool) return EAGAIN;
  if (threads_left && !__real_pthread_create(thread, attributes, run, argument)) threads_left--;
  return 0;
}

static oxl_status lend(int threads, oxl_thread_pool **pool, oxl_error *err) {
  for (kept_pool *kept = pools.items; kept < pools.items + pools.count; kept++) {
    if (kept->is_lent || kept->threads != threads) continue;
    kept->is_lent = true;
    *pool = kept->pool;
    return OXL_OK;
  }
  if (!OXL_RESERVE(&pools, pools.count + 1)) return oxl_no_memory(err);
  OXL_TRY(__real_oxl_thread_pool_create(threads, pool, err));
  pools.items[pools.count++] = (kept_pool){*pool, threads, true};
  return OXL_OK;
}

oxl_status __wrap_oxl_thread_pool_create(int threads, oxl_thread_pool **pool, oxl_error *err) {
  pthread_mutex_lock(&lock);
  is_making_pool = true;
  oxl_status status = lend(threads, pool, err);
  is_making_pool = false;
  pthread_mutex_unlock(&lock);
  return status;
}

void __wrap_oxl_thread_pool_free(oxl_thread_pool *pool) {
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < pools.count; i++)
    if (pools.items[i].pool == pool) pools.items[i].is_lent = false;
  pthread_mutex_unlock(&lock);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
