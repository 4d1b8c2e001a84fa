#ifndef OXL_BASE_INTERRUPTS_H
#define OXL_BASE_INTERRUPTS_H

#include <signal.h>

/* Keeps Ctrl-C and its like from this thread, and from those that it starts, until they are let
 * through again. */
static inline sigset_t oxl_hold_interrupts(void) {
  sigset_t held, before;
  sigemptyset(&held);
  sigaddset(&held, SIGINT);
  sigaddset(&held, SIGTERM);
  sigaddset(&held, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  return before;
}

static inline void oxl_let_interrupts_through(const sigset_t *before) {
  pthread_sigmask(SIG_SETMASK, before, NULL);
}

#endif
