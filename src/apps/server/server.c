#include "apps/server/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "apps/server/embedded.h"
#include "apps/server/guards.h"
#include "apps/server/runtimes.h"

enum { NEARBY_PORTS = 20, MOST_CONNECTIONS = 128, IDLE_SECONDS = 120, THREAD_STACK = 8 << 20 };

struct server {
  struct MHD_Daemon *daemon;
  oxl_workspace *workspace;
  int port;
  guard_secret token, ticket;
  atomic_bool ticket_used;
};

typedef struct MHD_Connection connection;

static const char strict_policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/* The rest is in the toolkit's page, which needs it on a static host too. */
static const char toolkit_policy[] = "frame-ancestors 'none'";
/* A script's own policy counts only when it is a worker. */
static const char worker_policy[] =
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self'";

static const char *const safety_headers[][2] = {
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Embedder-Policy", "require-corp"}, /* Lets WebAssembly have threads. */
    {"Cache-Control", "no-store"},
};

/* An ending, its type and its policy. */
static const char *const content_types[][3] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8", worker_policy},
    {".mjs", "text/javascript; charset=utf-8", worker_policy},
    {".wasm", "application/wasm"},
    {".onnx", "application/octet-stream"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

/* Takes the response, and gives it one more header besides those that all get. */
static enum MHD_Result respond(connection *c, unsigned status, struct MHD_Response *response,
                               const char *header, const char *value) {
  if (!response) return MHD_NO;
  bool whole = MHD_add_response_header(response, header, value);
  if (!MHD_get_response_header(response, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY))
    whole &=
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY, strict_policy);
  for (size_t i = 0; i < OXL_COUNT(safety_headers); i++)
    whole &= MHD_add_response_header(response, safety_headers[i][0], safety_headers[i][1]);
  enum MHD_Result result = whole ? MHD_queue_response(c, status, response) : MHD_NO;
  MHD_destroy_response(response);
  return result;
}

static struct MHD_Response *lasting(const void *data, size_t size) {
  return MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result refuse(connection *c, unsigned status, const char *why) {
  return respond(c, status, lasting(why, strlen(why)), "Content-Type", "text/plain; charset=utf-8");
}

static enum MHD_Result refuse_stranger(connection *c) {
  return refuse(c, MHD_HTTP_FORBIDDEN,
                "This address has no valid token. Open the full address that 'onnxlab open' "
                "printed in the terminal.\n");
}

static const char *header_of(connection *c, const char *name) {
  return MHD_lookup_connection_value(c, MHD_HEADER_KIND, name);
}

/* Or NULL. */
static struct MHD_Response *contents_of(const char *name) {
  const embedded_file *built_in = embedded_find(embedded_page, name);
  if (built_in) return lasting(built_in->contents.data, built_in->contents.size);
  uint64_t size;
  int file = runtime_open(name, &size);
  struct MHD_Response *response = file < 0 ? NULL : MHD_create_response_from_fd64(size, file);
  if (file >= 0 && !response) close(file);
  return response;
}

static enum MHD_Result send_file(connection *c, const char *name) {
  const char *ending = strrchr(name, '.');
  for (size_t i = 0; ending && i < OXL_COUNT(content_types); i++) {
    struct MHD_Response *response = strcmp(ending, content_types[i][0]) ? NULL : contents_of(name);
    if (!response) continue;
    const char *policy = strcmp(name, "toolkit.html") ? content_types[i][2] : toolkit_policy;
    if (policy) MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY, policy);
    return respond(c, MHD_HTTP_OK, response, "Content-Type", content_types[i][1]);
  }
  return refuse(c, MHD_HTTP_NOT_FOUND, "There is no such file.\n");
}

/* Asking for a file that is missing would put an error on the browser's console. */
static enum MHD_Result tell_if_there(connection *c, const char *name) {
  struct MHD_Response *contents = contents_of(name);
  const char *answer = contents ? "true" : "false";
  if (contents) MHD_destroy_response(contents);
  return respond(c, MHD_HTTP_OK, lasting(answer, strlen(answer)), "Content-Type", "text/plain");
}

static enum MHD_Result send_page(server *s, connection *c, const char *name) {
  const char *token = MHD_lookup_connection_value(c, MHD_GET_ARGUMENT_KIND, "token");
  const char *ticket = MHD_lookup_connection_value(c, MHD_GET_ARGUMENT_KIND, "ticket");
  if (guard_secret_matches(&s->token, token)) return send_file(c, name);
  if (!guard_secret_matches(&s->ticket, ticket) || atomic_exchange(&s->ticket_used, true))
    return refuse_stranger(c);
  oxl_label url = server_url(s);
  return respond(c, MHD_HTTP_SEE_OTHER, lasting("", 0), "Location", strrchr(url.text, '/'));
}

/* Looks at the headers, before any of the body is read. */
static enum MHD_Result begin_command(const server *s, connection *c, void **body) {
  static const char scheme[] = "Bearer ";
  const char *proof = header_of(c, "Authorization"), *length = header_of(c, "Content-Length");
  if (!proof || !oxl_starts_with(proof, scheme) ||
      !guard_secret_matches(&s->token, proof + strlen(scheme)))
    return refuse_stranger(c);
  if (!length || header_of(c, "Transfer-Encoding"))
    return refuse(c, MHD_HTTP_LENGTH_REQUIRED, "A request must state its length.\n");
  _Static_assert(SERVER_LARGEST_REQUEST == 256 << 20, "the message states the limit");
  if (strtoull(length, NULL, 10) > SERVER_LARGEST_REQUEST)
    return refuse(c, 413, "A request, with its file, cannot be over 256 MiB.\n");
  /* A run may take any time. */
  MHD_set_connection_option(c, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
  *body = oxl_alloc(1, sizeof(oxl_text));
  return *body ? MHD_YES : MHD_NO;
}

static enum MHD_Result finish_command(const server *s, connection *c, const oxl_text *body) {
  oxl_text answer = {0};
  if (!body->failed)
    oxl_workspace_answer(s->workspace, (oxl_bytes){(const uint8_t *)body->data, body->size},
                         &answer);
  struct MHD_Response *response =
      body->failed || answer.failed
          ? NULL
          : MHD_create_response_from_buffer_with_free_callback(answer.size, answer.data, oxl_free);
  if (response)
    return respond(c, MHD_HTTP_OK, response, "Content-Type", "application/octet-stream");
  oxl_text_free(&answer);
  return refuse(c, MHD_HTTP_INTERNAL_SERVER_ERROR, "onnxlab ran out of memory.\n");
}

/* Called once with the headers, then for each piece of a body, then once more. */
static enum MHD_Result handle(void *context, connection *c, const char *path, const char *method,
                              const char *version, const char *piece, size_t *piece_size,
                              void **body) {
  (void)version;
  server *s = context;
  if (*body) {
    if (!*piece_size) return finish_command(s, c, *body);
    oxl_text_append(*body, piece, *piece_size);
    *piece_size = 0;
    return MHD_YES;
  }
  const char *host = header_of(c, "Host");
  if (!guard_host_is_local(host))
    return refuse(c, MHD_HTTP_FORBIDDEN, "onnxlab answers only at 127.0.0.1 or localhost.\n");
  if (!guard_origin_is_own(header_of(c, "Origin"), host))
    return refuse(c, MHD_HTTP_FORBIDDEN, "onnxlab answers only its own page.\n");
  if (strcmp(method, "POST") == 0 && strcmp(path, "/command") == 0)
    return begin_command(s, c, body);
  if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
    return refuse(c, MHD_HTTP_NOT_FOUND, "Commands are posted to /command.\n");
  if (path[0] != '/' || !path[1] || strcmp(path, "/index.html") == 0)
    return send_page(s, c, "index.html");
  if (strcmp(path, "/toolkit.html") == 0 || strcmp(path, "/toolkit") == 0)
    return send_page(s, c, "toolkit.html");
  if (strncmp(path, "/has/", 5) == 0) return tell_if_there(c, path + 5);
  return send_file(c, path + 1);
}

static void forget_request(void *context, connection *c, void **body,
                           enum MHD_RequestTerminationCode why) {
  (void)context, (void)c, (void)why;
  if (*body) oxl_text_free(*body);
  oxl_free(*body);
  *body = NULL;
}

/* Gives the socket and sets `*port` to the one that it got, or gives -1 and sets errno. */
static int listen_on(int *port) {
  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)*port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0) return -1;
  if (fcntl(listener, F_SETFD, FD_CLOEXEC) ||
      setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
      bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
      getsockname(listener, (struct sockaddr *)&address, &size)) {
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
  }
  *port = ntohs(address.sin_port);
  return listener;
}

static oxl_status start(server *s, int port, bool may_move, oxl_error *err) {
  OXL_TRY(guard_make_secret(&s->token, err));
  OXL_TRY(guard_make_secret(&s->ticket, err));
  s->port = port;
  int listener = listen_on(&s->port);
  for (int step = 1; listener < 0 && may_move && step <= NEARBY_PORTS; step++) {
    s->port = step < NEARBY_PORTS ? port + step : 0;
    listener = listen_on(&s->port);
  }
  if (listener < 0)
    return oxl_fail(err, OXL_IO_ERROR, "cannot listen on port %d: %s. '--port 0' picks a free one",
                    port, strerror(errno));
  s->daemon = MHD_start_daemon(
      MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
      handle, s, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, forget_request,
      NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
      (unsigned)IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK, MHD_OPTION_END);
  return s->daemon ? OXL_OK : oxl_fail(err, OXL_IO_ERROR, "cannot start the web server");
}

oxl_status server_start(oxl_workspace *workspace, int port, bool may_move, server **started,
                        oxl_error *err) {
  server *s = oxl_alloc(1, sizeof *s);
  if (!s) return oxl_no_memory(err);
  s->workspace = workspace;
  oxl_status status = start(s, port, may_move, err);
  if (status == OXL_OK)
    *started = s;
  else
    oxl_free(s);
  return status;
}

void server_stop(server *s) {
  oxl_workspace_wind_down(s->workspace);
  MHD_stop_daemon(s->daemon);
  oxl_free(s);
}

int server_port(const server *s) { return s->port; }

static oxl_label url_with(const server *s, const char *key, const guard_secret *secret) {
  return oxl_format_label("http://127.0.0.1:%d/?%s=%s", s->port, key, secret->text);
}

oxl_label server_url(const server *s) { return url_with(s, "token", &s->token); }
oxl_label server_ticket_url(const server *s) { return url_with(s, "ticket", &s->ticket); }
