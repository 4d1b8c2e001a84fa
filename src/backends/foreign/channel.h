/* The socket between onnxlab and its child process. A channel remembers its first failure, after
 * which nothing is sent and zeros are received, so check `status` before trusting what came. */
#ifndef OXL_BACKENDS_FOREIGN_CHANNEL_H
#define OXL_BACKENDS_FOREIGN_CHANNEL_H

#include "backends/backend.h"

enum { OXL_CHANNEL_BUFFER = 1 << 15 };

typedef struct {
  int socket;
  const oxl_backend_options *patience; /* Says when to stop waiting. NULL: never. */
  /* OXL_IO_ERROR: the other end is gone. OXL_OVER_LIMIT: it was silent past the timeout.
   * OXL_BAD_FILE: it sent nonsense. Or OXL_STOPPED, or OXL_NO_MEMORY. */
  oxl_status status;
  size_t unsent, read_from, read_to;
  char outgoing[OXL_CHANNEL_BUFFER], incoming[OXL_CHANNEL_BUFFER];
} oxl_channel;

void oxl_channel_fail(oxl_channel *channel, oxl_status status);
void oxl_channel_flush(oxl_channel *channel); /* Receiving does this first. */

void oxl_send(oxl_channel *channel, const void *data, size_t size);
void oxl_send_number(oxl_channel *channel, int64_t number);
void oxl_send_text(oxl_channel *channel, const char *text); /* May be NULL. */
void oxl_send_datum(oxl_channel *channel, const oxl_datum *datum);
/* The outcome of a piece of work. It gives `status` back. */
oxl_status oxl_send_outcome(oxl_channel *channel, oxl_status status, const oxl_error *err);

void oxl_receive(oxl_channel *channel, void *data, size_t size);
int64_t oxl_receive_number(oxl_channel *channel, int64_t most); /* From 0 up. */
const char *oxl_receive_text(oxl_channel *channel, oxl_arena *arena);
/* Replaces the datum, and uses its memory again if that fits and nothing else holds it. */
void oxl_receive_datum(oxl_channel *channel, oxl_datum *datum);
/* The other end's outcome, or else the channel's own failure, which leaves `err` unset. */
oxl_status oxl_receive_outcome(oxl_channel *channel, oxl_error *err);

#endif
