#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "base/threads.h"
#include "testing.h"

enum { MOST_TASKS = 100 };

static void count_visit(void *visits, int64_t task, __attribute__((unused)) int thread) {
  ((int *)visits)[task]++;
}

OXL_TEST(every_task_runs_once) {
  oxl_random random = {7};
  for (int threads = 1; threads <= 5; threads++) {
    oxl_thread_pool *pool;
    assert_ok(oxl_thread_pool_create(threads, &pool, &test_error));
    for (int round = 0; round < 2000; round++) {
      int visits[MOST_TASKS] = {0};
      int64_t tasks = oxl_random_between(&random, 0, MOST_TASKS);
      if (round % 500 == 0) usleep(3000); /* Long enough for the workers to fall asleep. */
      oxl_thread_pool_run(pool, tasks, count_visit, visits);
      for (int i = 0; i < MOST_TASKS; i++) assert_int_equal(visits[i], i < tasks);
    }
    oxl_thread_pool_free(pool);
  }
}

/* Each of two tasks waits for the other, so they take two threads. */
static void meet(void *arrived, __attribute__((unused)) int64_t task,
                 __attribute__((unused)) int thread) {
  atomic_fetch_add((atomic_int *)arrived, 1);
  while (atomic_load((atomic_int *)arrived) < 2) usleep(100);
}

OXL_TEST(a_pool_survives_a_fork) {
#ifdef __has_feature
#if __has_feature(thread_sanitizer) /* It lets no such child start a thread. */
  skip();
#endif
#endif
  if (getenv("QEMU_CPU")) skip(); /* qemu-user itself aborts when such a child starts a thread. */
  static atomic_int arrived[3];
  oxl_thread_pool *pools[2];
  for (int i = 0; i < 2; i++) assert_ok(oxl_thread_pool_create(2, &pools[i], &test_error));
  for (int i = 0; i < 2; i++) oxl_thread_pool_run(pools[i], 2, meet, &arrived[i]);
  usleep(5000);
  pid_t child = fork();
  alarm(child ? 0 : 120);
  oxl_thread_pool_run(pools[0], 2, meet, &arrived[2]);
  for (int i = 0; i < 2; i++) oxl_thread_pool_free(pools[i]);
  if (!child) _exit(0);
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_task_runs_once),
                                     cmocka_unit_test(a_pool_survives_a_fork)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
