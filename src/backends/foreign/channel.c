#include "backends/foreign/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "backends/adapter.h"
#include "base/clock.h"

enum { POLL_MS = 20, LARGEST_PIECE = 1 << 30 };

void oxl_channel_fail(oxl_channel *c, oxl_status status) {
  if (c->status == OXL_OK) c->status = status;
}

static void wait_for(oxl_channel *c, short event) {
  const oxl_backend_options *patience = c->patience;
  bool may_give_up = patience && (patience->should_stop || patience->timeout > 0);
  for (double start = oxl_now(); c->status == OXL_OK;) {
    if (may_give_up && oxl_is_asked_to_stop(patience)) {
      c->status = OXL_STOPPED;
    } else if (poll(&(struct pollfd){c->socket, event}, 1, may_give_up ? POLL_MS : -1) > 0) {
      return;
    } else if (may_give_up && patience->timeout > 0 && oxl_now() - start > patience->timeout) {
      c->status = OXL_OVER_LIMIT;
    }
  }
}

/* Gives how many bytes have moved, which is at least one unless the channel has failed. */
static size_t move_some(oxl_channel *c, void *data, size_t size, bool sending) {
  if (size > LARGEST_PIECE) size = LARGEST_PIECE;
  while (c->status == OXL_OK) {
    ssize_t moved = sending ? send(c->socket, data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(c->socket, data, size, MSG_DONTWAIT);
    if (moved > 0) return (size_t)moved;
    if (moved < 0 && (errno == EAGAIN || errno == EINTR))
      wait_for(c, sending ? POLLOUT : POLLIN);
    else
      c->status = OXL_IO_ERROR;
  }
  return 0;
}

static void send_now(oxl_channel *c, const char *data, size_t size) {
  for (size_t done = 0; done < size && c->status == OXL_OK;)
    done += move_some(c, (void *)(data + done), size - done, true);
}

void oxl_channel_flush(oxl_channel *c) {
  send_now(c, c->outgoing, c->unsent);
  c->unsent = 0;
}

void oxl_send(oxl_channel *c, const void *data, size_t size) {
  if (size > sizeof c->outgoing - c->unsent) oxl_channel_flush(c);
  if (size > sizeof c->outgoing) {
    send_now(c, data, size);
  } else if (size) {
    memcpy(c->outgoing + c->unsent, data, size);
    c->unsent += size;
  }
}

void oxl_receive(oxl_channel *c, void *data, size_t size) {
  oxl_channel_flush(c);
  char *to = data;
  while (size && c->status == OXL_OK) {
    size_t got = c->read_to - c->read_from;
    if (got) {
      if (got > size) got = size;
      memcpy(to, c->incoming + c->read_from, got);
      c->read_from += got;
    } else if (size >= sizeof c->incoming) {
      got = move_some(c, to, size, false);
    } else {
      c->read_from = 0;
      c->read_to = move_some(c, c->incoming, sizeof c->incoming, false);
    }
    to += got;
    size -= got;
  }
  if (size) memset(to, 0, size < sizeof c->incoming ? size : sizeof c->incoming);
}

void oxl_send_number(oxl_channel *c, int64_t number) { oxl_send(c, &number, sizeof number); }

int64_t oxl_receive_number(oxl_channel *c, int64_t most) {
  int64_t number;
  oxl_receive(c, &number, sizeof number);
  if (number < 0 || number > most) oxl_channel_fail(c, OXL_BAD_FILE);
  return c->status == OXL_OK ? number : 0;
}

static void send_bytes(oxl_channel *c, const void *data, size_t size) {
  oxl_send_number(c, (int64_t)size);
  oxl_send(c, data, size);
}

void oxl_send_text(oxl_channel *c, const char *text) {
  send_bytes(c, text, text ? strlen(text) + 1 : 0);
}

static oxl_bytes receive_bytes(oxl_channel *c, oxl_arena *arena) {
  size_t size = (size_t)oxl_receive_number(c, INT32_MAX);
  uint8_t *data = size ? OXL_NEW(arena, uint8_t, size + 1) : NULL;
  if (data) oxl_receive(c, data, size);
  if (size && !data) oxl_channel_fail(c, OXL_NO_MEMORY);
  return (oxl_bytes){data, data ? size : 0};
}

const char *oxl_receive_text(oxl_channel *c, oxl_arena *arena) {
  return (const char *)receive_bytes(c, arena).data;
}

oxl_status oxl_send_outcome(oxl_channel *c, oxl_status status, const oxl_error *err) {
  oxl_send_number(c, status);
  if (status != OXL_OK) send_bytes(c, err->message, strlen(err->message));
  return status;
}

oxl_status oxl_receive_outcome(oxl_channel *c, oxl_error *err) {
  oxl_status status = (oxl_status)oxl_receive_number(c, OXL_NOT_KNOWN);
  if (status != OXL_OK) {
    size_t size = (size_t)oxl_receive_number(c, sizeof err->message - 1);
    oxl_receive(c, err->message, size);
    err->message[size] = '\0';
  }
  return c->status == OXL_OK ? status : c->status;
}

void oxl_send_datum(oxl_channel *c, const oxl_datum *datum) {
  oxl_send_number(c, datum->kind);
  if (datum->kind != OXL_TENSOR) {
    oxl_send_number(c, (int64_t)datum->count);
    for (size_t i = 0; i < datum->count; i++) oxl_send_datum(c, &datum->items[i]);
    return;
  }
  const oxl_tensor *tensor = &datum->tensor;
  oxl_send_number(c, tensor->dtype);
  oxl_send_number(c, tensor->shape.rank);
  oxl_send(c, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
  if (tensor->dtype != OXL_STRING) oxl_send(c, tensor->data, oxl_tensor_bytes(tensor));
  for (int64_t i = 0; tensor->dtype == OXL_STRING && i < oxl_tensor_count(tensor); i++) {
    oxl_bytes text = oxl_tensor_string(tensor, i);
    send_bytes(c, text.data, text.size);
  }
}

static void receive_strings(oxl_channel *c, oxl_tensor *tensor) {
  oxl_arena arena = {0};
  oxl_error ignored;
  for (int64_t i = 0; c->status == OXL_OK && i < oxl_tensor_count(tensor); i++) {
    oxl_arena_mark mark = oxl_arena_save(&arena);
    oxl_channel_fail(c, oxl_tensor_set_string(tensor, i, receive_bytes(c, &arena), &ignored));
    oxl_arena_rewind(&arena, mark);
  }
  oxl_arena_free(&arena);
}

static void receive_tensor(oxl_channel *c, oxl_datum *datum) {
  oxl_error ignored;
  oxl_dtype dtype = (oxl_dtype)oxl_receive_number(c, OXL_DTYPE_COUNT - 1);
  oxl_shape shape = {(int)oxl_receive_number(c, OXL_MAX_RANK)};
  oxl_receive(c, shape.dims, (size_t)shape.rank * sizeof(int64_t));
  if (!dtype || oxl_shape_check(&shape, &ignored) != OXL_OK) oxl_channel_fail(c, OXL_BAD_FILE);
  if (c->status != OXL_OK) return;
  oxl_tensor *tensor = &datum->tensor;
  if (!oxl_tensor_is_sole_owner(tensor) || tensor->dtype != dtype || dtype == OXL_STRING ||
      !oxl_shape_equal(&tensor->shape, &shape)) {
    oxl_datum_release(datum);
    oxl_channel_fail(c, oxl_tensor_create(tensor, dtype, &shape, &ignored));
    if (c->status != OXL_OK) return;
    datum->kind = OXL_TENSOR;
  }
  if (dtype == OXL_STRING)
    receive_strings(c, tensor);
  else
    oxl_receive(c, tensor->data, oxl_tensor_bytes(tensor));
}

static void receive_datum(oxl_channel *c, oxl_datum *datum, int depth) {
  static const int64_t most_items[] = {
      [OXL_SEQUENCE] = INT32_MAX, [OXL_MAP] = 2, [OXL_OPTIONAL] = 1};
  oxl_kind kind = (oxl_kind)oxl_receive_number(c, OXL_OPTIONAL);
  if (!kind || depth > OXL_MAX_NESTING) oxl_channel_fail(c, OXL_BAD_FILE);
  if (kind == OXL_TENSOR) {
    receive_tensor(c, datum);
    return;
  }
  size_t count = (size_t)oxl_receive_number(c, most_items[kind]);
  if (kind == OXL_MAP && count != 2) oxl_channel_fail(c, OXL_BAD_FILE);
  oxl_datum_release(datum);
  oxl_error ignored;
  if (c->status == OXL_OK) c->status = oxl_datum_create(datum, kind, count, &ignored);
  for (size_t i = 0; c->status == OXL_OK && i < count; i++)
    receive_datum(c, &datum->items[i], depth + 1);
}

void oxl_receive_datum(oxl_channel *c, oxl_datum *datum) { receive_datum(c, datum, 0); }
