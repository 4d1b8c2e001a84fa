#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "apps/cli/command.h"
#include "apps/cli/loading.h"
#include "apps/cli/terminal.h"
#include "apps/server/embedded.h"
#include "apps/server/server.h"
#include "workspace/desk/desk.h"

#ifdef __APPLE__
extern char **environ;
#endif

static const cli_option port_option = {
    "--port", "N", "The port to listen on; 0 picks a free one (default: 8640, or the next free)"};
static const cli_option no_browser = {"--no-browser", NULL, "Only print the address"};
static const cli_option folder_option = {
    "--folder", "FOLDER", "Lets the page open and save files in this folder too", .repeats = true};

static bool is_set(const char *variable) {
  const char *value = getenv(variable);
  return value && *value;
}

/* The program that shows an address to this user, or NULL when there is no screen for it. */
static const char *find_opener(void) {
  if (is_set("BROWSER")) return getenv("BROWSER");
  if (is_set("SSH_CONNECTION")) return NULL;
#ifdef __APPLE__
  return "open";
#else
  return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
#endif
}

/* In a group of its own, so that Ctrl-C here does not close the user's browser. 0 on failure. */
static pid_t spawn_opener(const char *opener, const char *url) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t none;
  pid_t child;
  sigemptyset(&none);
  posix_spawn_file_actions_init(&files);
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  int failure = posix_spawnp(&child, opener, &files, &attributes,
                             (char *const[]){(char *)opener, (char *)url, NULL}, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return failure ? 0 : child;
}

static void ask_to_open(void) {
  fprintf(stderr, "No browser could be started. Open the address above in one.\n");
}

/* Gives the process that opens the browser, or 0. */
static pid_t show_the_way(const server *s, bool want_browser) {
  const char *opener = find_opener();
  pid_t child = opener && want_browser ? spawn_opener(opener, server_ticket_url(s).text) : 0;
  if (!opener)
    fprintf(stderr,
            "Open the address above in a browser. From another computer, first run this there:\n"
            "  ssh -N -L %d:127.0.0.1:%d USER@THIS_MACHINE\n",
            server_port(s), server_port(s));
  else if (want_browser && !child)
    ask_to_open();
  fprintf(stderr, "The workbench is running. Press Ctrl-C to end it.\n");
  return child;
}

/* Other children are back ends, whose owners want to know how they ended. */
static void wait_for_the_end(const sigset_t *awaited, pid_t opener) {
  for (int received, ending; !sigwait(awaited, &received) && received == SIGCHLD;)
    if (opener && waitpid(opener, &ending, WNOHANG) > 0) {
      if (ending) ask_to_open();
      opener = 0;
    }
}

static oxl_status serve(const cli_call *call, oxl_workspace *workspace, int port, oxl_error *err) {
  if (!embedded_page[0].name)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "this onnxlab was built without its page, which takes Node.js and npm.\n"
                    "Run 'make run' in the source folder: it installs them and builds again");
  sigset_t awaited, before;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGINT);
  sigaddset(&awaited, SIGTERM);
  sigaddset(&awaited, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  server *s;
  OXL_TRY(server_start(workspace, port, !cli_has(call, &port_option), &s, err));
  printf("%s\n", server_url(s).text);
  fflush(stdout);
  wait_for_the_end(&awaited, show_the_way(s, !cli_has(call, &no_browser)));
  /* A second Ctrl-C ends the program at once, should a step of a run be slow to finish. */
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  server_stop(s);
  return OXL_OK;
}

static oxl_status make_desk(oxl_workspace **workspace, oxl_error *err) {
  oxl_text state = {0};
  if (is_set("XDG_STATE_HOME"))
    oxl_text_printf(&state, "%s/onnxlab", getenv("XDG_STATE_HOME"));
  else if (is_set("HOME"))
    oxl_text_printf(&state, "%s/.local/state/onnxlab", getenv("HOME"));
  oxl_status status =
      state.failed
          ? oxl_no_memory(err)
          : oxl_desk_create(&(oxl_desk_options){state.data, embedded_example}, workspace, err);
  oxl_text_free(&state);
  return status;
}

static oxl_status open_first(const cli_call *call, oxl_workspace *workspace, oxl_error *err) {
  oxl_reply reply = {0};
  oxl_status status = call->operands.count ? oxl_desk_open(workspace, call->operands.items[0],
                                                           cli_load_options(), &reply, err)
                                           : oxl_desk_allow(workspace, ".", err);
  const json_t *said = json_object_get(reply.fields, "said");
  for (size_t i = 0; i < json_array_size(said); i++)
    cli_report("warning", json_string_value(json_array_get(said, i)));
  oxl_reply_free(&reply);
  for (size_t i = 0; status == OXL_OK && i < call->given.count; i++)
    if (call->given.items[i].option == &folder_option)
      status = oxl_desk_allow(workspace, call->given.items[i].value, err);
  return status;
}

static oxl_status run_open(cli_call *call, oxl_error *err) {
  int64_t port = SERVER_DEFAULT_PORT;
  OXL_TRY(cli_integer(call, &port_option, 0, UINT16_MAX, &port, err));
  oxl_workspace *workspace = NULL;
  oxl_status status = make_desk(&workspace, err);
  if (status == OXL_OK) status = open_first(call, workspace, err);
  if (status == OXL_OK) status = serve(call, workspace, (int)port, err);
  if (status == OXL_OK && oxl_workspace_has_unsaved_edits(workspace))
    cli_report("note",
               "there are unsaved edits; the start page of 'onnxlab open' brings them back");
  oxl_workspace_close(workspace);
  return status;
}

const cli_command cli_open = {.name = "open",
                              .operands = "[MODEL]",
                              .summary = "Build, edit and run a model in the browser",
                              .details =
                                  "Without MODEL it shows the start page, with examples and any "
                                  "unsaved work. The first line\n"
                                  "of output is the page's address, which works on this machine "
                                  "only. The page can reach the\n"
                                  "files in MODEL's folder, or without MODEL in the current one. A "
                                  "file INPUT_NAME.npy beside\n"
                                  "the model is offered as that input's sample.",
                              .example = "onnxlab open examples/digits/model.onnx",
                              .options = CLI_OPTIONS(&port_option, &no_browser, &folder_option),
                              .run = run_open};
