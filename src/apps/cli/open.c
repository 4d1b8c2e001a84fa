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
#include "formats/onnx.h"
#include "tools/inputs.h"

#ifdef __APPLE__
extern char **environ;
#endif

static const cli_option port_option = {
    "--port", "N", "The port to listen on; 0 picks a free one (default: 8640, or the next free)"};
static const cli_option no_browser = {"--no-browser", NULL, "Only print the address"};

/* `folder` ends with a slash or is empty; NULL stands for the built-in example's. */
static oxl_status offer_sample(oxl_workspace *workspace, const char *input, const char *folder,
                               const char *file_name, oxl_error *err) {
  if (!folder) {
    const embedded_file *file = embedded_find(embedded_example, file_name);
    return file ? oxl_workspace_add_sample(workspace, input, file_name, file->contents, err)
                : OXL_OK;
  }
  oxl_text path = {0};
  oxl_bytes contents = {0};
  oxl_status status = OXL_OK;
  oxl_text_printf(&path, "%s%s", folder, file_name);
  if (access(oxl_text_string(&path), F_OK) == 0) {
    status = oxl_file_map(path.data, &contents, err);
    if (status == OXL_OK)
      status = oxl_workspace_add_sample(workspace, input, file_name, contents, err);
  }
  oxl_file_unmap(&contents);
  oxl_text_free(&path);
  return status;
}

static oxl_status offer_samples(oxl_workspace *workspace, const oxl_model *model,
                                const char *folder, oxl_error *err) {
  oxl_value_list inputs = {0};
  oxl_status status = oxl_required_inputs(model, &inputs, err);
  for (size_t i = 0; status == OXL_OK && i < inputs.count; i++) {
    const char *name = inputs.items[i]->name;
    if (strchr(name, '/')) continue; /* A name must not lead out of the folder. */
    oxl_text file_name = {0};
    oxl_error unfit;
    oxl_text_printf(&file_name, "%s.npy", name);
    if (!file_name.failed &&
        offer_sample(workspace, name, folder, file_name.data, &unfit) != OXL_OK) {
      oxl_error_prefix(&unfit, "the sample is not used");
      cli_report("warning", unfit.message);
    }
    oxl_text_free(&file_name);
  }
  oxl_free((void *)inputs.items);
  return status;
}

static oxl_status open_example(oxl_workspace **workspace, oxl_error *err) {
  const embedded_file *file = embedded_find(embedded_example, "model.onnx");
  if (!file) return oxl_fail(err, OXL_BAD_USAGE, "this build has no example; name a model to open");
  oxl_model *model;
  OXL_TRY(oxl_onnx_parse(file->contents, NULL, &model, err));
  OXL_TRY(oxl_workspace_open(model, "Example: handwritten digits", workspace, err));
  return offer_samples(*workspace, model, NULL, err);
}

static oxl_status open_file(const char *path, oxl_workspace **workspace, oxl_error *err) {
  oxl_model *model;
  const char *slash = strrchr(path, '/'), *file_name = slash ? slash + 1 : path;
  OXL_TRY(cli_load_model(path, &model, err));
  OXL_TRY(oxl_workspace_open(model, file_name, workspace, err));
  oxl_text folder = {0};
  oxl_text_append(&folder, path, (size_t)(file_name - path));
  oxl_status status = folder.failed
                          ? oxl_no_memory(err)
                          : offer_samples(*workspace, model, oxl_text_string(&folder), err);
  oxl_text_free(&folder);
  return status;
}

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

/* In a group of its own, so that Ctrl-C here does not close the user's browser. */
static bool spawn_opener(const char *opener, const char *url) {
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
  return !failure;
}

static void ask_to_open(void) {
  fprintf(stderr, "No browser could be started. Open the address above in one.\n");
}

static void show_the_way(const server *s, bool want_browser) {
  const char *opener = find_opener();
  if (!opener)
    fprintf(stderr,
            "Open the address above in a browser. From another computer, first run this there:\n"
            "  ssh -N -L %d:127.0.0.1:%d USER@THIS_MACHINE\n",
            server_port(s), server_port(s));
  else if (want_browser && !spawn_opener(opener, server_ticket_url(s).text))
    ask_to_open();
  fprintf(stderr, "The workbench is running. Press Ctrl-C to end it.\n");
}

static void wait_for_the_end(const sigset_t *awaited) {
  for (int received, ending; !sigwait(awaited, &received) && received == SIGCHLD;)
    if (waitpid(-1, &ending, WNOHANG) > 0 && ending) ask_to_open();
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
  show_the_way(s, !cli_has(call, &no_browser));
  wait_for_the_end(&awaited);
  /* A second Ctrl-C ends the program at once, should a step of a run be slow to finish. */
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  server_stop(s);
  return OXL_OK;
}

static oxl_status run_open(cli_call *call, oxl_error *err) {
  int64_t port = SERVER_DEFAULT_PORT;
  OXL_TRY(cli_integer(call, &port_option, 0, UINT16_MAX, &port, err));
  oxl_workspace *workspace = NULL;
  oxl_status status = call->operands.count ? open_file(call->operands.items[0], &workspace, err)
                                           : open_example(&workspace, err);
  if (status == OXL_OK) status = serve(call, workspace, (int)port, err);
  oxl_workspace_close(workspace);
  return status;
}

const cli_command cli_open = {
    .name = "open",
    .operands = "[MODEL]",
    .summary = "See a model in the browser, run it, and look at any value",
    .details =
        "Without MODEL it opens a small example that reads handwritten digits. The first line of\n"
        "output is the page's address, which works on this machine only. A file INPUT_NAME.npy\n"
        "beside the model is offered as that input's sample.",
    .example = "onnxlab open examples/digits/model.onnx",
    .options = CLI_OPTIONS(&port_option, &no_browser),
    .run = run_open};
