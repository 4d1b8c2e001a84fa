#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupts.h"
#include "base/memory.h"

/* Waking a thread costs tens of microseconds, so it first waits this long for the next loop. */
static const double spin_seconds = 1e-3;
enum { SPINS_PER_YIELD = 512 };

typedef struct {
  alignas(
      OXL_ALIGNMENT) _Atomic uint64_t tasks; /* The first in the high half, the end in the low. */
  oxl_thread_pool *pool;
  pthread_t thread;
} worker;

struct oxl_thread_pool {
  /* Whoever holds a task may read these two, since the loop cannot end before that task does. */
  oxl_task_fn *run;
  void *context;
  _Atomic int64_t unfinished;
  alignas(OXL_ALIGNMENT) int count;
  int started;
  unsigned forks; /* When they started. */
  atomic_int caller_core;
  atomic_int sleepers;
  atomic_bool stopping;
  pthread_mutex_t lock;
  pthread_cond_t wake;
  worker workers[];
};

static void relax(unsigned spins) {
  /* With more threads than cores, the thread that we wait for may need this core. */
  if (spins % SPINS_PER_YIELD == 0) sched_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* Linux often starts or wakes a thread on the core of the one that asked, above all in a virtual
 * machine, and the two then share it for many milliseconds. So while it is not running, a worker
 * is barred from the caller's core. */
#ifdef __linux__
typedef cpu_set_t core_set;

static int current_core(void) { return sched_getcpu(); }

/* Gives the set that unbar restores. */
static core_set bar(pthread_t thread, int core) {
  core_set allowed;
  CPU_ZERO(&allowed);
  pthread_getaffinity_np(thread, sizeof allowed, &allowed);
  core_set others = allowed;
  if (core >= 0 && core < CPU_SETSIZE) CPU_CLR(core, &others);
  pthread_setaffinity_np(thread, sizeof others, &others); /* An empty set changes nothing. */
  return allowed;
}

static void unbar(pthread_t thread, core_set allowed) {
  pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}
#else
typedef int core_set;
static int current_core(void) { return -1; }
static core_set bar(__attribute__((unused)) pthread_t thread, int core) { return core; }
static void unbar(__attribute__((unused)) pthread_t thread,
                  __attribute__((unused)) core_set allowed) {}
#endif

static bool is_empty(uint64_t tasks) { return tasks >> 32 == (uint32_t)tasks; }

/* The owner takes from the front and others from the back. Gives -1 when none is left. */
static int64_t take(worker *from, bool own) {
  uint64_t tasks = atomic_load(&from->tasks);
  while (!is_empty(tasks)) {
    uint64_t rest = own ? tasks + ((uint64_t)1 << 32) : tasks - 1;
    if (atomic_compare_exchange_weak(&from->tasks, &tasks, rest))
      return (int64_t)(own ? tasks >> 32 : (uint32_t)rest);
  }
  return -1;
}

static void work(oxl_thread_pool *pool, int thread) {
  int64_t done = 0;
  for (int i = 0; i < pool->count; i++) {
    worker *from = &pool->workers[(thread + i) % pool->count];
    for (int64_t task = take(from, i == 0); task >= 0; task = take(from, i == 0), done++)
      pool->run(pool->context, task, thread);
  }
  if (done) atomic_fetch_sub(&pool->unfinished, done);
}

static bool is_needed(worker *self) {
  return !is_empty(atomic_load(&self->tasks)) || atomic_load(&self->pool->stopping);
}

static void wait_until_needed(worker *self) {
  oxl_thread_pool *pool = self->pool;
  double deadline = oxl_now() + spin_seconds;
  for (unsigned spins = 1; !is_needed(self); spins++) {
    relax(spins);
    if (spins % SPINS_PER_YIELD || oxl_now() < deadline) continue;
    pthread_mutex_lock(&pool->lock);
    core_set allowed = bar(pthread_self(), atomic_load(&pool->caller_core));
    atomic_fetch_add(&pool->sleepers, 1);
    if (!is_needed(self)) pthread_cond_wait(&pool->wake, &pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
    unbar(pthread_self(), allowed);
    /* Even if that loop is over by now, more are likely to follow. */
    deadline = oxl_now() + spin_seconds;
  }
}

static void *serve(void *argument) {
  worker *self = argument;
  while (!atomic_load(&self->pool->stopping)) {
    work(self->pool, (int)(self - self->pool->workers));
    wait_until_needed(self);
  }
  return NULL;
}

static void wake_all(oxl_thread_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->lock);
}

/* A fork leaves the workers behind, and the lock and condition in any state. */
static unsigned forks;
static void count_fork(void) { forks++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

/* Gives 0, or why one of them could not start. */
static int start_workers(oxl_thread_pool *pool) {
  pool->forks = forks;
  atomic_store(&pool->sleepers, 0);
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->wake, NULL);
  for (pool->started = 1; pool->started < pool->count; pool->started++) {
    worker *next = &pool->workers[pool->started];
    next->pool = pool;
    pthread_mutex_lock(&pool->lock);          /* The worker does not bar itself meanwhile. */
    sigset_t signals = oxl_hold_interrupts(); /* They are for the program's own threads. */
    int failure = pthread_create(&next->thread, NULL, serve, next);
    oxl_let_interrupts_through(&signals);
    if (!failure) unbar(next->thread, bar(next->thread, current_core()));
    pthread_mutex_unlock(&pool->lock);
    if (failure) return failure;
  }
  return 0;
}

oxl_status oxl_thread_pool_create(int threads, oxl_thread_pool **pool, oxl_error *err) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  size_t size = sizeof(oxl_thread_pool) + (size_t)threads * sizeof(worker);
  oxl_thread_pool *made = oxl_alloc_aligned(size);
  if (!made) return oxl_no_memory(err);
  memset(made, 0, size);
  made->count = threads;
  int failure = start_workers(made);
  if (failure) {
    oxl_thread_pool_free(made);
    return oxl_fail(err, OXL_OVER_LIMIT, "cannot start %d threads: %s", threads, strerror(failure));
  }
  *pool = made;
  return OXL_OK;
}

void oxl_thread_pool_free(oxl_thread_pool *pool) {
  if (pool && pool->forks == forks) {
    atomic_store(&pool->stopping, true);
    wake_all(pool);
    for (int i = 1; i < pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
  }
  oxl_free(pool);
}

void oxl_thread_pool_run(oxl_thread_pool *pool, int64_t tasks, oxl_task_fn *run, void *context) {
  if (pool->forks != forks) start_workers(pool); /* Others do the tasks of any that fails to. */
  int core = current_core();
  if (core != atomic_load(&pool->caller_core)) atomic_store(&pool->caller_core, core);
  pool->run = run;
  pool->context = context;
  atomic_store(&pool->unfinished, tasks);
  uint64_t count = (uint64_t)pool->count, end = (uint64_t)tasks;
  for (uint64_t i = count; i-- > 0;) {
    uint64_t first = ((uint64_t)tasks * i + count - 1) / count;
    atomic_store(&pool->workers[i].tasks, first << 32 | end);
    end = first;
  }
  if (atomic_load(&pool->sleepers)) wake_all(pool);
  work(pool, 0);
  for (unsigned spins = 1; atomic_load(&pool->unfinished); spins++) relax(spins);
}
