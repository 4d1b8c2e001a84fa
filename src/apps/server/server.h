/* Serves the page and a workspace over HTTP, on the loopback address only.
 *
 *   GET /?token=TOKEN   the page
 *   GET /toolkit.html?token=TOKEN
 *   GET /FILE           its script, styles and icon, which are the same for everyone
 *   GET /has/FILE       "true" or "false", for those of runtimes.h
 *   POST /command       one request of oxl_workspace_answer, with "Authorization: Bearer TOKEN" */
#ifndef OXL_APPS_SERVER_SERVER_H
#define OXL_APPS_SERVER_SERVER_H

#include "workspace/workspace.h"

enum { SERVER_DEFAULT_PORT = 8640, SERVER_LARGEST_REQUEST = 256 << 20 };

typedef struct server server;

/* Port 0 is any free one. With `may_move`, a port that is taken gives way to a free one. Each
 * connection gets a thread, which inherits the caller's signal mask. */
oxl_status server_start(oxl_workspace *workspace, int port, bool may_move, server **started,
                        oxl_error *err);
void server_stop(server *s); /* Stops a run in progress, and waits for it. */

int server_port(const server *s);
oxl_label server_url(const server *s);
/* Leads to the page once. This is the one to put on a browser's command line, which other users
 * of the machine can read. */
oxl_label server_ticket_url(const server *s);

#endif
