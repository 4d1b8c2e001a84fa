/* Dealing the cores out to the devices. */
#include "host/device.h"

#ifdef __linux__
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* The number that a file on a core's place starts with; 0 if there is none. */
static int64_t topology(int core, const char *name) {
  char text[96];
  snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/topology/%s", core, name);
  FILE *file = fopen(text, "re");
  if (!file) return 0;
  int64_t number = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
  fclose(file);
  return oxl_max(number, 0);
}

static int compare_places(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

/* By socket, and with the threads of one physical core side by side. */
void oxl_order_cores(oxl_core_order *order) {
  cpu_set_t allowed;
  order->count = 0;
  if (sched_getaffinity(0, sizeof allowed, &allowed)) return;
  for (int core = 0; core < CPU_SETSIZE && core < OXL_MAX_THREADS; core++)
    if (CPU_ISSET(core, &allowed))
      order->cores[order->count++] = topology(core, "physical_package_id") << 40 |
                                     topology(core, "thread_siblings_list") << 20 | core;
  qsort(order->cores, (size_t)order->count, sizeof *order->cores, compare_places);
  for (int i = 0; i < order->count; i++) order->cores[i] &= (1 << 20) - 1;
}

void oxl_take_core_group(const oxl_core_order *order, int index, int count) {
  cpu_set_t group;
  CPU_ZERO(&group);
  for (int i = index * order->count / count; i < (index + 1) * order->count / count; i++)
    CPU_SET(order->cores[i], &group);
  sched_setaffinity(0, sizeof group, &group);
}
#else
void oxl_order_cores(oxl_core_order *order) { order->count = 0; }

void oxl_take_core_group(const oxl_core_order *order, int index, int count) {
  (void)order, (void)index, (void)count;
}
#endif
