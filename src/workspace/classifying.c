/* Classifying pictures with the open model, on the chosen back end and with the chosen labels. */
#include "workspace/classifying.h"

#include "tools/classify/classify.h"
#include "workspace/debug/debugging.h"

enum { PICTURES_TOLD = 20 };

typedef struct {
  const oxl_request *call;
  oxl_classify_options options;
  oxl_read_options reading;
  oxl_images images;
  bool by_folder;
  json_t *verdicts;
} job;

static oxl_status read_option(job *j, const oxl_word *name, const oxl_word *value) {
  oxl_classify_options *o = &j->options;
  oxl_error *err = j->call->err;
  if (oxl_word_is(name, "--top"))
    return oxl_word_integer(value, name->text, 1, INT32_MAX, &o->top, err);
  if (oxl_word_is(name, "--batch"))
    return oxl_word_integer(value, name->text, 1, OXL_LARGEST_BATCH, &o->batch, err);
  if (oxl_word_is(name, "--label-offset")) {
    o->has_offset = true;
    return oxl_word_integer(value, name->text, -INT32_MAX, INT32_MAX, &o->label_offset, err);
  }
  if (oxl_word_is(name, "--scores")) {
    o->output = value->text;
    return OXL_OK;
  }
  oxl_option option;
  OXL_TRY(oxl_option_find(name->text, &option, err));
  j->reading.given[option] = value->text;
  return OXL_OK;
}

static oxl_status read_words(job *j) {
  const oxl_request *call = j->call;
  const oxl_word *end = call->arguments + call->argument_count;
  for (const oxl_word *word = call->arguments; word < end; word++) {
    if (oxl_word_is(word, "--softmax")) {
      j->options.softmax = true;
    } else if (oxl_word_is(word, "--by-folder")) {
      j->by_folder = true;
    } else if (word->quoted || strncmp(word->text, "--", 2) != 0) {
      OXL_TRY(oxl_check_path(call, word->text, OXL_TO_READ));
      OXL_TRY(oxl_images_add(&j->images, word->text, call->err));
    } else {
      if (++word == end) return oxl_refuse(call, "%.80s needs a value", word[-1].text);
      OXL_TRY(read_option(j, word - 1, word));
    }
  }
  if (!j->images.count) return oxl_refuse(call, "'classify' needs pictures, or a folder of them");
  for (size_t i = 0; i < j->images.count; i++) /* A link may lead out of a folder. */
    OXL_TRY(oxl_check_path(call, j->images.items[i].path, OXL_TO_READ));
  return j->by_folder ? oxl_images_expect_folders(&j->images, call->err) : OXL_OK;
}

static oxl_status keep_verdict(void *context, const oxl_verdict *verdict, oxl_error *err) {
  job *j = context;
  const oxl_class *best = verdict->best;
  if (json_array_size(j->verdicts) < PICTURES_TOLD) {
    if (verdict->problem)
      oxl_say(j->call, "%s", verdict->problem);
    else
      oxl_say(j->call, "%s: %lld%s%s (%.4f)", verdict->image->path, (long long)best->number,
              best->label ? " " : "", best->label ? best->label : "", best->score);
  }
  oxl_json_append(&j->verdicts, oxl_verdict_json(verdict));
  return j->verdicts ? OXL_OK : oxl_no_memory(err);
}

static void tell_warning(void *context, const char *warning) {
  oxl_say(((job *)context)->call, "Warning: %s", warning);
}

/* Other commands go on meanwhile, but none that would change the model. */
static oxl_status classify(job *j, oxl_classify_totals *totals) {
  oxl_workspace *workspace = j->call->workspace;
  json_t *labels = json_incref(workspace->class_names);
  j->options.labels = labels;
  oxl_begin_long_work(workspace);
  oxl_status status = oxl_classify(&j->images, &j->options, totals, j->call->err);
  oxl_end_long_work(workspace);
  json_decref(labels);
  return status;
}

oxl_status oxl_command_classify(oxl_request *call) {
  job j = {call,
           {{call->workspace->model, &j.reading},
            .report = keep_verdict,
            .warn = tell_warning,
            .context = &j}};
  oxl_debugger *idle;
  oxl_classify_totals t;
  OXL_TRY(oxl_idle_debugger(call, &idle));
  OXL_TRY(oxl_current_backend(call, &j.options.backend));
  j.verdicts = json_array();
  oxl_status status = read_words(&j);
  if (status == OXL_OK) status = classify(&j, &t);
  if (status == OXL_OK) {
    oxl_reply_merge(call->reply, oxl_classify_totals_json(&t));
    oxl_reply_set(call->reply, "images", json_incref(j.verdicts));
    oxl_say(call, "Classified %lld of %zu", (long long)t.classified, j.images.count);
    if (t.expected)
      oxl_say(call, "Top-1 accuracy: %.2f%%", 100.0 * (double)t.right_first / (double)t.expected);
  }
  json_decref(j.verdicts);
  oxl_images_free(&j.images);
  return status;
}
