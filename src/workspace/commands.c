/* The list of commands. */
#include <stdarg.h>
#include <stdio.h>

#include "workspace/building/layers.h"
#include "workspace/desk/hooks.h"
#include "workspace/editing.h"

enum { ANY = OXL_MAX_WORDS, LOOKS = false, EDITS = true };

// clang-format off
static const oxl_workspace_command commands[] = {
    {"model", "", 0, 0, oxl_command_model, LOOKS, "Describes the model"},
    {"graph", "", 0, 0, oxl_command_graph, LOOKS, "Lays the graph out"},
    {"shapes", "", 0, 0, oxl_command_shapes, LOOKS, "Gives the size of every value"},
    {"node", "NODE", 1, 1, oxl_command_node, LOOKS, "Describes a node"},
    {"find", "TEXT", 1, 1, oxl_command_find, LOOKS, "Finds nodes and values by name"},
    {"value", "VALUE", 1, 1, oxl_command_value, LOOKS, "Describes a value"},
    {"window", "VALUE ROW COLUMN ROWS COLUMNS [INDEX...]", 5, ANY, oxl_command_window, LOOKS,
     "Gives a block of a tensor's elements"},
    {"heatmap", "VALUE ROWS COLUMNS [INDEX...]", 3, ANY, oxl_command_heatmap, LOOKS,
     "Gives a tensor scaled down to a picture"},
    {"input", "VALUE random [SHAPE] | sample | typed TEXT | upload FILE_NAME [OPTIONS]", 2, 4,
     oxl_command_input, LOOKS, "Chooses what a run is given"},
    {"seed", "NUMBER", 1, 1, oxl_command_seed, LOOKS, "Sets the seed of random inputs"},
    {"status", "", 0, 0, oxl_command_status, LOOKS, "Describes the inputs and the last run"},
    {"run", "", 0, 0, oxl_command_run, LOOKS, "Runs the model"},
    {"stop", "", 0, 0, oxl_command_stop, LOOKS, "Stops a run"},

    {"undo", "[COUNT | all]", 0, 1, oxl_command_undo, LOOKS, "Takes back the last edits"},
    {"redo", "[COUNT | all]", 0, 1, oxl_command_redo, LOOKS, "Makes them again"},
    {"history", "", 0, 0, oxl_command_history, LOOKS, "Lists the edits"},
    {"problems", "", 0, 0, oxl_command_problems, LOOKS, "Lists what keeps the model from being valid"},
    {"list", "[NODE...]", 0, ANY, oxl_command_list, LOOKS, "Prints the graph, or some nodes, as text"},
    {"search", "TEXT", 1, 1, oxl_command_search, LOOKS,
     "Prints the nodes that have the text in their name, operator or outputs"},
    {"trace", "NODE [STEPS]", 1, 2, oxl_command_trace, LOOKS, "Prints where a node's inputs come from"},
    {"help", "[COMMAND | OPERATOR]", 0, 1, oxl_command_help, LOOKS,
     "Lists the commands, or tells of one, or of an operator"},
    {"new", "[OPSET] [--discard]", 0, 2, oxl_command_new, LOOKS, "Starts an empty model"},
    {"save", "PATH", 1, 1, oxl_command_save, LOOKS, "Saves the model"},
    {"enter", "NODE [ATTRIBUTE] | FUNCTION", 1, 2, oxl_command_enter, LOOKS,
     "Goes into a subgraph or function, to edit there"},
    {"leave", "", 0, 0, oxl_command_leave, LOOKS, "Goes back out of it"},

    {"add", "OPERATOR [INPUT...] [ATTRIBUTE=VALUE...] [-> OUTPUT...] [as NAME]", 1, ANY,
     oxl_command_add, EDITS, "Adds a node"},
    {"insert", "OPERATOR VALUE [INPUT...] [ATTRIBUTE=VALUE...] [-> OUTPUT...] [as NAME] [before NODE]",
     2, ANY, oxl_command_insert, EDITS, "Puts a new node on a wire"},
    {"replace", "NODE OPERATOR [INPUT...] [ATTRIBUTE=VALUE...] [-> OUTPUT...] [as NAME]", 2, ANY,
     oxl_command_replace, EDITS, "Puts another operator in a node's place"},
    {"duplicate", "NODE [-> OUTPUT...] [as NAME]", 1, ANY, oxl_command_duplicate, EDITS,
     "Copies a node, which then reads the same inputs"},
    {"delete", "NODE... [--open | --dependents]", 1, ANY, oxl_command_delete, EDITS,
     "Deletes nodes and bridges the gap; or leaves it open, or deletes what depends on them too"},
    {"prune", "", 0, 0, oxl_command_prune, EDITS, "Deletes the nodes and weights that no output needs"},
    {"connect", "VALUE NODE [SLOT]", 2, 3, oxl_command_connect, EDITS,
     "Makes a node read a value, in its first free slot unless another is named"},
    {"disconnect", "NODE SLOT", 2, 2, oxl_command_disconnect, EDITS, "Empties an input of a node"},
    {"rewire", "OLD NEW", 2, 2, oxl_command_rewire, EDITS, "Makes all that read one value read another"},
    {"set", "NODE ATTRIBUTE=VALUE...", 2, ANY, oxl_command_set, EDITS, "Sets attributes"},
    {"unset", "NODE ATTRIBUTE...", 2, ANY, oxl_command_unset, EDITS, "Removes attributes"},
    {"rename", "OLD NEW", 2, 2, oxl_command_rename, EDITS, "Renames a value, or else a node"},
    {"rename-node", "NODE NEW", 2, 2, oxl_command_rename_node, EDITS, "Renames a node"},
    {"add-input", "NAME [TYPE]", 1, 2, oxl_command_add_input, EDITS,
     "Adds an input, or turns a value into one"},
    {"add-output", "VALUE [TYPE]", 1, 2, oxl_command_add_output, EDITS, "Makes a value an output"},
    {"remove-input", "VALUE...", 1, ANY, oxl_command_remove_input, EDITS, "Removes inputs"},
    {"remove-output", "VALUE...", 1, ANY, oxl_command_remove_output, EDITS, "Removes outputs"},
    {"order-inputs", "VALUE...", 1, ANY, oxl_command_order_inputs, EDITS, "Puts these inputs first"},
    {"order-outputs", "VALUE...", 1, ANY, oxl_command_order_outputs, EDITS, "Puts these outputs first"},
    {"type", "VALUE TYPE", 2, 2, oxl_command_type, EDITS,
     "Declares the element type (float16), the shape ([N,3]) or both; 'auto' takes the inferred type"},
    {"weight", "NAME [TYPE] VALUES | zeros | ones | normal [DEVIATION] | uniform [LIMIT] | he | xavier",
     2, 4, oxl_command_weight, EDITS, "Adds or sets a weight"},
    {"import", "FILE [WEIGHT]", 1, 2, oxl_command_import, EDITS, "Sets weights from a tensor file"},
    {"export", "FILE [WEIGHT...]", 1, ANY, oxl_command_export, LOOKS,
     "Writes some weights, or all, to a tensor file"},
    {"meta", "[NODE] KEY VALUE", 2, 3, oxl_command_meta, EDITS,
     "Sets an entry of the model's metadata, or of a node's"},
    {"remove-meta", "[NODE] KEY", 1, 2, oxl_command_remove_meta, EDITS, "Removes one"},
    {"doc", "[NODE] TEXT", 1, 2, oxl_command_doc, EDITS, "Describes the model, or a node"},
    {"set-model", "FIELD=VALUE...", 1, ANY, oxl_command_set_model, EDITS,
     "Sets name, producer, producer_version, domain, version or ir_version"},
    {"group", "FUNCTION NODE...", 2, ANY, oxl_command_group, EDITS,
     "Moves nodes into a new function, and calls it in their place"},
    {"inline", "NODE | FUNCTION", 1, 1, oxl_command_inline, EDITS,
     "Replaces one call, or all the calls of a function, by its nodes"},

    /* Building. */
    {"catalog", "", 0, 0, oxl_command_catalog, LOOKS, "Lists the layers and operators that can be added"},
    {"layer", "NODE [SETTING=VALUE...]", 1, ANY, oxl_command_layer, EDITS,
     "Changes a ready-made layer's settings, and fits its weights to them"},
    {"diagnose", "[NODE]", 0, 1, oxl_command_diagnose, LOOKS,
     "Tells the problems in plain words, with the commands that would fix them"},
    {"form", "node NODE | value VALUE", 2, 2, oxl_command_form, LOOKS, "Gives what the page's form for it shows"},
    {"parts", "", 0, 0, oxl_command_parts, LOOKS, "Gives the inputs, outputs and functions for the page's forms"},
    {"values", "wires|ends|weights TEXT", 2, 2, oxl_command_values, LOOKS, "Gives values to choose from"},
    {"peek", "FILE", 1, 1, oxl_command_peek, LOOKS, "Lists the inputs of another model"},
    {"together", "COMMAND...", 1, ANY, oxl_command_together, EDITS,
     "Makes several edits, each in quotes, as one"},
    {"also", "COMMAND", 1, ANY, NULL, EDITS, "Makes an edit that is undone with the one before it"},

    /* The whole model. */
    {"batch", "SIZE", 1, 1, oxl_command_dimension, EDITS,
     "Sets the inputs' first axis to a number, or to a name for any size"},
    {"dimension", "NAME|INPUT:AXIS... SIZE", 2, ANY, oxl_command_dimension, EDITS,
     "Makes a dimension fixed or symbolic throughout the model"},
    {"float16", "[all] [keep NAME...]", 0, ANY, oxl_command_float16, EDITS,
     "Converts to float16; 'all' includes the inputs and outputs"},
    {"opset", "NUMBER", 1, 1, oxl_command_opset, EDITS, "Changes the opset, keeping the meaning"},
    {"storage", "internal|external", 1, 1, oxl_command_storage, EDITS,
     "Chooses whether weights are saved in the model's file or beside it"},

    /* Optimizing. */
    {"optimize", "[no-check] [freeze-defaults] [skip PASS...]", 0, ANY, oxl_command_optimize, EDITS,
     "Simplifies the model, and checks that its results stay the same"},
    {"passes", "", 0, 0, oxl_command_passes, LOOKS, "Lists the passes of optimize"},

    /* Cutting and joining. */
    {"extract", "[--from VALUE...] --to VALUE... [--keep-inputs]", 2, ANY, oxl_command_extract, EDITS,
     "Keeps only the part between some values"},
    {"merge", "FILE [--connect OUT=IN... | --side-by-side] [--keep-outputs] [--separate-inputs] [--prefix TEXT]",
     1, ANY, oxl_command_merge, EDITS, "Joins another model to this one"},
};
// clang-format on

oxl_status oxl_find_command(const char *name, const oxl_workspace_command **command,
                            oxl_error *err) {
  for (*command = commands; *command < commands + OXL_COUNT(commands); ++*command)
    if (!strcmp((*command)->name, name)) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE, "there is no command '%.80s'; 'help' lists them", name);
}

oxl_status oxl_command_help(oxl_request *call) {
  const oxl_workspace_command *c;
  if (!call->argument_count) {
    for (c = commands; c < commands + OXL_COUNT(commands); c++)
      oxl_say(call, "%-15s %s", c->name, c->help);
    return OXL_OK;
  }
  c = call->workspace->desk ? oxl_desk_command(call->arguments->text) : NULL;
  if (!c && oxl_find_command(call->arguments->text, &c, call->err) != OXL_OK)
    return oxl_tell_of_operator(call, call->arguments->text);
  oxl_say(call, "%s%s%s", c->name, *c->usage ? " " : "", c->usage);
  oxl_say(call, "%s.", c->help);
  return OXL_OK;
}

void oxl_say(const oxl_request *call, const char *format, ...) {
  oxl_error line;
  va_list args;
  va_start(args, format);
  vsnprintf(line.message, sizeof line.message, format, args);
  va_end(args);
  if (!json_object_get(call->reply->fields, "said"))
    oxl_reply_set(call->reply, "said", json_array());
  if (json_array_append_new(json_object_get(call->reply->fields, "said"),
                            oxl_json_text(line.message)))
    call->reply->failed = true;
}

oxl_status oxl_check_path(const oxl_request *call, const char *path, oxl_access access) {
  return call->workspace->desk ? oxl_desk_check_path(call, path, access)
                               : oxl_check_files_allowed(call);
}

oxl_status oxl_check_files_allowed(const oxl_request *call) {
  if (call->workspace->files_allowed) return OXL_OK;
  return oxl_fail(call->err, OXL_BAD_USAGE, "commands cannot open files from here");
}
