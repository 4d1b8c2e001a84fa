/* The inside of a workspace, and its commands. To add a command, write its function in the file
 * of its subject and list it here and in commands.c. */
#ifndef OXL_WORKSPACE_STATE_H
#define OXL_WORKSPACE_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "engine/engine.h"
#include "formats/data_set.h"
#include "graph/patch.h"
#include "ops/facts.h"
#include "ops/op.h"
#include "tools/inputs.h"
#include "workspace/words.h"
#include "workspace/workspace.h"

typedef enum { OXL_FROM_RANDOM, OXL_FROM_SAMPLE, OXL_FROM_FILE, OXL_FROM_TYPING } oxl_feed_source;

/* Where a run gets one of the model's required inputs. One without a feed is random. */
typedef struct {
  const oxl_value *input;
  const oxl_type *type; /* The input's, when the choice was last checked. */
  oxl_feed_source source;
  oxl_datum given; /* Unless random. */
  oxl_text detail; /* The file's name, the typed text, or the shape asked of random values. */
  oxl_text note;   /* What was worked out in reading the file. */
  oxl_datum sample;
  const char *sample_name; /* NULL when there is no sample. */
} oxl_feed;

typedef struct {
  oxl_change change;
  const char *line;
  const char *said; /* The first thing that it said, or NULL. */
  bool joined;      /* It is undone and redone with the step before it. */
} oxl_history_step;

typedef struct oxl_desk oxl_desk;

struct oxl_workspace {
  pthread_mutex_t turn;
  oxl_arena arena;
  const char *title;
  oxl_model *model;
  oxl_facts *facts;
  /* By id, all that have been in the model; NULL for one that never was. */
  OXL_ARRAY(const oxl_node *) nodes;
  OXL_ARRAY(const oxl_value *) values;
  oxl_map node_names, inner_names; /* See lookup.c. */
  bool names_lost;                 /* Memory ran out while that was being filled. */
  const oxl_graph *entered;        /* See oxl_scope. */
  struct oxl_canvas *canvas;       /* NULL until a picture is needed. */

  OXL_ARRAY(oxl_history_step) history;
  size_t steps_done;     /* Those after them can be redone. */
  size_t steps_saved;    /* SIZE_MAX when history no longer leads to what was saved. */
  size_t edits_followed; /* Of the change that is being made. */
  bool facts_lost;       /* Bringing them up to date has failed. */
  bool files_allowed;
  uint32_t nodes_without_layer; /* The ids below this are of no ready-made layer. */
  oxl_desk *desk;               /* Or NULL. */

  OXL_ARRAY(oxl_feed *) feeds;
  oxl_map feeds_by_id;
  uint64_t seed;

  oxl_data_set given_defaults; /* For inputs that have an initializer, and so no feed. */

  struct oxl_debugger
      *debugger; /* Made on first use. It belongs to the thread that set `running`. */
  OXL_ARRAY(const char *) displays; /* Expressions to show at each stop. */
  bool running;
  atomic_bool stop_asked, winding_down;
  void (*meanwhile)(void);             /* Optional. Called often during long work, on its thread. */
  bool stop_fails;                     /* The run that is stopped answers with an error. */
  const char *_Atomic comparing_stage; /* Or NULL. */
  atomic_int comparing_share;          /* In thousandths. */

  json_t *class_names;         /* From the user's labels file, or NULL. */
  bool inputs_changed;         /* Since the last run began. */
  atomic_int profile_progress; /* 0 unless it is profiling that is running. */
  _Atomic(int64_t) stopped_toolkit_job;
  int64_t run_count;
  double run_seconds;

  struct {
    _Atomic(const char *) stage; /* NULL unless a model is being quantized. */
    _Atomic(int64_t) done, total;
  } quantizing;
};

typedef struct {
  oxl_workspace *workspace;
  const oxl_word *arguments;
  size_t argument_count;
  oxl_bytes attachment;
  oxl_arena *scratch; /* Lasts until the command ends. */
  oxl_reply *reply;
  oxl_error *err;
  oxl_patch patch;   /* Begun, for an edit to build; see oxl_apply. */
  bool joins;        /* The line began with `also`. */
  oxl_datum shown;   /* A value that the command reads, released when it ends. */
  bool keeps_shapes; /* Set by an edit that is sure to leave each value's shape as it is. */
} oxl_request;

typedef oxl_status oxl_command_fn(oxl_request *call);

typedef struct {
  const char *name, *usage;
  size_t least, most; /* Arguments. */
  oxl_command_fn *run;
  /* Such a command just applies patches to workspace->model, as many as it likes. They become one
   * step of history, or are all undone if it fails. workspace->facts are brought up to date after
   * it; see also oxl_catch_up. */
  bool edits;
  const char *help;
} oxl_workspace_command;

/* runs.c. Long work asks this often. */
bool oxl_is_told_to_stop(void *workspace);
/* Between these two, other commands go on. They find `running` set, and leave the model alone. */
void oxl_begin_long_work(oxl_workspace *workspace);
void oxl_end_long_work(oxl_workspace *workspace);

/* commands.c */
oxl_status oxl_find_command(const char *name, const oxl_workspace_command **command,
                            oxl_error *err);
const oxl_workspace_command *oxl_command_at(size_t index); /* NULL after the last. */
/* Adds a line to the reply's "said", which tells a person what was done. */
void oxl_say(const oxl_request *call, const char *format, ...) OXL_PRINTF(2);
oxl_command_fn oxl_command_help;
/* For a command to call before it opens a path. Behind a page, OXL_TO_WRITE makes only new files.
 */
typedef enum { OXL_TO_READ, OXL_TO_WRITE, OXL_TO_REPLACE } oxl_access;
oxl_status oxl_check_path(const oxl_request *call, const char *path, oxl_access access);
/* Refuses every path behind a page. */
oxl_status oxl_check_files_allowed(const oxl_request *call);

/* whole_model.c */
oxl_command_fn oxl_command_dimension, oxl_command_float16, oxl_command_opset, oxl_command_storage;

/* workspace.c */
/* Turns `console LINE`, with gdb's spellings, into a command. Leaves any other line as it is. */
oxl_status oxl_expand_console_line(oxl_request *call, oxl_bytes *line);
/* Sets the call's arguments. An empty line gives no command. */
oxl_status oxl_read_command(oxl_request *call, oxl_bytes line,
                            const oxl_workspace_command **command);
/* With the workspace's turn held. */
oxl_status oxl_run_command(oxl_request *call, const oxl_workspace_command *command, oxl_bytes line);
/* Gives what comes before the first newline; `rest` gets what follows it. */
oxl_bytes oxl_split_request(oxl_bytes request, oxl_bytes *rest);
void oxl_workspace_forget_runs(oxl_workspace *workspace);
/* Takes the model, even on failure, which leaves the workspace as it was. */
oxl_status oxl_workspace_replace_model(oxl_workspace *workspace, oxl_model *model,
                                       const char *title, oxl_error *err);

/* history.c */
/* For an edit that wants the facts, and the mended annotations, of its patches so far. */
oxl_status oxl_catch_up(const oxl_request *call);
oxl_status oxl_check_idle(const oxl_request *call);
oxl_status oxl_run_edit(oxl_request *call, oxl_command_fn *run, oxl_bytes line);
void oxl_history_free(oxl_workspace *workspace);
oxl_command_fn oxl_command_undo, oxl_command_redo, oxl_command_history;

oxl_command_fn oxl_command_model, oxl_command_node;                        /* describe.c */
oxl_command_fn oxl_command_value, oxl_command_window, oxl_command_heatmap; /* values.c */
oxl_command_fn oxl_command_input, oxl_command_inputs, oxl_command_seed;    /* feeds.c */
oxl_command_fn oxl_command_status, oxl_command_run, oxl_command_stop;      /* runs.c */
oxl_command_fn oxl_command_optimize, oxl_command_passes;                   /* optimizing.c */

/* lookup.c. A word is a name, or #ID. For a value, #ID/2/0 goes on into containers: `path`, unless
 * it is NULL, gets what follows the id. */
oxl_status oxl_workspace_index(oxl_workspace *workspace, oxl_error *err);
oxl_status oxl_workspace_index_edits(oxl_workspace *workspace, const oxl_edit *edits, size_t count,
                                     oxl_error *err);
/* Where names are looked for first and new things go: the graph entered, or else the main one. */
const oxl_graph *oxl_scope(const oxl_workspace *workspace);
/* A node can also be named by a value that it makes. */
oxl_status oxl_lookup_node(const oxl_request *call, const oxl_word *word, const oxl_node **node);
/* Refused if another node of its graph has the name. */
oxl_status oxl_plan_node_name(oxl_request *call, const oxl_node *node, const char *name);
oxl_status oxl_lookup_value(const oxl_request *call, const oxl_word *word, const oxl_value **value,
                            const char **path);
bool oxl_names_no_value(const oxl_request *call,
                        const oxl_word *word); /* Then it is a free name. */
/* The kind, type and shape that the last run gave the value, or NULL. Its data may be gone. */
const oxl_datum *oxl_result_of(const oxl_workspace *workspace, const oxl_value *value);
/* The elements of an initializer or a Constant's output; NULL for any other value. */
oxl_status oxl_stored_tensor(const oxl_workspace *workspace, const oxl_value *value,
                             const oxl_tensor **tensor, oxl_error *err);
bool oxl_is_constant_node(const oxl_node *node);
bool oxl_is_stored(const oxl_value *value);

/* labels.c. Each tells the last run's sizes if there was one, and else what inference found. */
oxl_label oxl_value_type_label(const oxl_workspace *workspace, const oxl_value *value);
oxl_label oxl_value_size_label(const oxl_workspace *workspace, const oxl_value *value); /* "N×3" */
/* "0.5" or "[1, -1]" for a stored value that is short enough, else "". */
oxl_label oxl_value_preview(const oxl_workspace *workspace, const oxl_value *value);
/* The operator's own name for an input or output, such as "W"; else its position. */
oxl_label oxl_slot_label(const oxl_node *node, bool output, int index);
/* Its items, with commas between them. In describe.c. */
void oxl_attribute_text(oxl_text *text, const oxl_attr *attr);
/* What the page needs to list and link to each. */
json_t *oxl_value_link(const oxl_workspace *workspace, const oxl_value *value);
json_t *oxl_node_link(const oxl_node *node);

/* feeds.c */
/* For a step that has been made, undone or redone. A feed keeps its choice for as long as that
 * fits. */
void oxl_feeds_follow(oxl_workspace *workspace, const oxl_change *change);
void oxl_feeds_free(oxl_workspace *workspace);
json_t *oxl_feeds_describe(const oxl_workspace *workspace);
oxl_status oxl_feeds_gather(const oxl_request *call, oxl_data_set *inputs);
/* The same, but an input that is `asked` for is made up in that shape. Those that are made up come
 * last, and are added to the count. */
oxl_status oxl_feeds_gather_at(const oxl_request *call, const oxl_input_shape *asked,
                               size_t asked_count, oxl_data_set *inputs, size_t *made_up_count);

#endif
