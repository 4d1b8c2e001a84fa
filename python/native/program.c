/* _native.Program: a compiled model, with a session for each run in progress. The GIL guards all
 * that runs share. _native.pyi gives the signatures. */
#include "native.h"

#include <pthread.h>
#include <time.h>

/* Taking the GIL can cost 5 ms, so a run does it only this often to look for a reason to stop. */
enum { POLL_MS = 100 };
#ifdef CLOCK_MONOTONIC_COARSE
#define QUICK_CLOCK CLOCK_MONOTONIC_COARSE
#else
#define QUICK_CLOCK CLOCK_MONOTONIC_RAW_APPROX
#endif

/* All that one run needs for itself. */
typedef struct lane {
  struct lane *next;
  oxl_session *session;
  oxl_named_datum *inputs;
  oxl_output_buffer *buffers;
  PyObject **results;
  size_t input_count, buffer_count;
  PyObject *held;
  PyObject *options;
  PyThreadState *state;
  int64_t polled_ms;
} lane;

typedef struct {
  PyObject *name;
  const oxl_value_info *info;
} port;

typedef struct {
  PyObject ob_base;
  model_object *model;
  int threads, optimize;
  PyObject *given, *extra; /* Sets of names. */
  oxl_program *program;
  port *inputs;
  size_t input_count, output_count;
  PyObject *output_numbers; /* By name. */
  lane *idle;
  size_t busy;
  unsigned forks; /* When it was last used. */
} program_object;

static unsigned forks;
static unsigned long main_thread; /* The only one on which Python handles signals. */

static void note_fork(void) {
  forks++;
  main_thread = PyThread_get_thread_ident();
}

bool start_programs(void) {
  PyObject *threading = PyImport_ImportModule("threading");
  PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
  PyObject *ident = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
  if (ident) main_thread = PyLong_AsUnsignedLong(ident);
  Py_XDECREF(ident);
  Py_XDECREF(thread);
  Py_XDECREF(threading);
  if (pthread_atfork(NULL, NULL, note_fork)) PyErr_NoMemory();
  return !PyErr_Occurred();
}

/* ---- Compiling ---- */

/* The array and its names last as long as `held`. */
static const char *const *to_names(PyObject *set, PyObject *held, size_t *count) {
  PyObject *names = hold(held, PySequence_Tuple(set));
  if (!names) return NULL;
  *count = (size_t)PyTuple_Size(names);
  PyObject *room =
      hold(held, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(*count * sizeof(char *))));
  if (!room) return NULL;
  const char **texts = (const char **)PyByteArray_AsString(room);
  for (size_t i = 0; i < *count; i++) {
    PyObject *text = hold(held, to_utf8(PyTuple_GetItem(names, (Py_ssize_t)i)));
    if (!text || PyBytes_AsStringAndSize(text, (char **)&texts[i], NULL) < 0) return NULL;
  }
  return texts;
}

static bool compile(program_object *self, bool lets_others_run) {
  oxl_compile_options options = {.threads = self->threads, .unoptimized = !self->optimize};
  PyObject *held = PyList_New(0);
  if (held) options.given_inputs = to_names(self->given, held, &options.given_input_count);
  if (options.given_inputs)
    options.extra_outputs = to_names(self->extra, held, &options.extra_output_count);
  oxl_error err;
  bool is_compiled = false;
  if (options.extra_outputs) {
    PyThreadState *state = lets_others_run ? PyEval_SaveThread() : NULL;
    oxl_status status = oxl_compile(self->model->model, &options, &self->program, &err);
    if (state) PyEval_RestoreThread(state);
    is_compiled = succeeded(status, &err);
  }
  Py_XDECREF(held);
  return is_compiled;
}

/* ---- Lanes ---- */

static void lane_free(lane *l) {
  oxl_session_free(l->session);
  PyMem_Free(l->inputs);
  PyMem_Free(l->buffers);
  PyMem_Free((void *)l->results);
  Py_XDECREF(l->held);
  PyMem_Free(l);
}

static lane *lane_create(program_object *self) {
  lane *l = PyMem_Calloc(1, sizeof *l);
  if (!l) return (lane *)PyErr_NoMemory();
  oxl_error err;
  if (succeeded(oxl_session_create(self->program, &l->session, &err), &err)) {
    oxl_session_outputs(l->session, &self->output_count);
    l->inputs = PyMem_Calloc(self->input_count, sizeof *l->inputs);
    l->buffers = PyMem_Calloc(self->output_count, sizeof *l->buffers);
    l->results = (PyObject **)PyMem_Calloc(self->output_count, sizeof(PyObject *));
    l->held = PyList_New(0);
    if (l->inputs && l->buffers && l->results && l->held) return l;
    PyErr_NoMemory();
  }
  lane_free(l);
  return NULL;
}

/* A run that was going on at a fork may have held the program's lock, so then the child abandons
 * the program and its sessions. */
static bool survive_fork(program_object *self) {
  if (self->busy) self->idle = NULL;
  if (self->busy && !compile(self, false)) return false;
  self->busy = 0;
  self->forks = forks;
  return true;
}

static lane *lane_take(program_object *self) {
  if (self->forks != forks && !survive_fork(self)) return NULL;
  lane *l = self->idle ? self->idle : lane_create(self);
  if (!l) return NULL;
  if (l == self->idle) self->idle = l->next;
  self->busy++;
  return l;
}

static void lane_return(program_object *self, lane *l) {
  while (l->input_count) oxl_datum_release(&l->inputs[--l->input_count].datum);
  for (size_t i = 0; i < self->output_count; i++) Py_CLEAR(l->results[i]);
  l->buffer_count = 0;
  PyList_SetSlice(l->held, 0, PY_SSIZE_T_MAX, NULL);
  l->next = self->idle;
  self->idle = l;
  self->busy--;
}

/* ---- Stopping ---- */

static bool may_go_on(PyObject *options) {
  if (options == Py_None) return true;
  PyObject *flag = PyObject_GetAttrString(options, "terminate");
  int is_set = flag ? PyObject_IsTrue(flag) : -1;
  Py_XDECREF(flag);
  if (is_set > 0) succeeded(OXL_STOPPED, &(oxl_error){"the run's terminate flag is set"});
  return !is_set;
}

static bool should_stop(void *context) {
  lane *l = context;
  struct timespec now;
  clock_gettime(QUICK_CLOCK, &now);
  int64_t ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
  if (!l->polled_ms) l->polled_ms = ms;
  if (ms - l->polled_ms < POLL_MS) return false;
  PyEval_RestoreThread(l->state);
  bool stops = PyErr_Occurred() || PyErr_CheckSignals() < 0 || !may_go_on(l->options);
  l->state = PyEval_SaveThread();
  if (!stops) l->polled_ms = 0;
  return stops;
}

/* ---- Running ---- */

typedef enum { FAILED, DONE, UNKNOWN_NAME } outcome;

/* None counts as left out, which for an optional input means empty. */
static outcome read_feed(const program_object *self, PyObject *feed, lane *l) {
  Py_ssize_t found = 0;
  for (const port *input = self->inputs; input < self->inputs + self->input_count; input++) {
    PyObject *value = PyDict_GetItem(feed, input->name);
    found += value != NULL;
    if (!value) value = Py_None;
    if (value == Py_None && input->info->type->kind != OXL_OPTIONAL) continue;
    oxl_named_datum *given = &l->inputs[l->input_count++];
    given->name = input->info->name;
    Py_INCREF(value); /* Converting it can run code that changes the feed. */
    bool is_read = to_datum(value, input->info->type, given->name, l->held, &given->datum);
    Py_DECREF(value);
    if (!is_read) return FAILED;
  }
  return found == PyDict_Size(feed) ? DONE : UNKNOWN_NAME;
}

static Py_ssize_t output_number(const program_object *self, PyObject *name) {
  PyObject *number = PyDict_GetItem(self->output_numbers, name);
  return number ? PyLong_AsSsize_t(number) : -1;
}

/* The result of such an output is its array. */
static outcome read_buffers(const program_object *self, PyObject *arrays, lane *l) {
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(l->session, &count);
  PyObject *name, *array;
  for (Py_ssize_t at = 0; PyDict_Next(arrays, &at, &name, &array);) {
    Py_ssize_t number = output_number(self, name);
    if (number < 0 || l->results[number]) return UNKNOWN_NAME;
    l->results[number] = Py_NewRef(array);
    oxl_output_buffer *buffer = &l->buffers[l->buffer_count++];
    buffer->name = outputs[number].name;
    if (!to_buffer(array, buffer)) return FAILED;
  }
  return DONE;
}

static bool compute(lane *l, PyObject *options) {
  if (!may_go_on(options)) return false;
  bool can_stop = options != Py_None || PyThread_get_thread_ident() == main_thread;
  oxl_session_stop_when(l->session, can_stop ? should_stop : NULL, l);
  l->options = options;
  l->polled_ms = 0;
  oxl_error err;
  l->state = PyEval_SaveThread();
  oxl_status status = oxl_session_run_into(l->session, l->inputs, l->input_count, l->buffers,
                                           l->buffer_count, &err);
  PyEval_RestoreThread(l->state);
  if (PyErr_Occurred() || !succeeded(status, &err)) return false;
  size_t count;
  const oxl_named_datum *outputs = oxl_session_outputs(l->session, &count);
  for (size_t i = 0; l->buffer_count && i < count; i++)
    if (l->results[i] && !check_buffer(l->results[i], &outputs[i])) return false;
  return true;
}

static PyObject *convert_output(oxl_session *session, size_t number) {
  size_t count;
  const oxl_datum *listed = &oxl_session_outputs(session, &count)[number].datum;
  if (!would_share(listed)) return from_datum(listed);
  oxl_error err;
  oxl_datum taken;
  if (!succeeded(oxl_session_take_output(session, number, &taken, &err), &err)) return NULL;
  PyObject *object = from_datum(&taken);
  oxl_datum_release(&taken);
  return object;
}

static PyObject *result(lane *l, Py_ssize_t number) {
  if (!l->results[number]) l->results[number] = convert_output(l->session, (size_t)number);
  return Py_XNewRef(l->results[number]);
}

/* `names` is a tuple, or NULL for the model's own outputs. */
static PyObject *run_in(const program_object *self, lane *l, PyObject *names, PyObject *feed,
                        PyObject *options, PyObject *arrays) {
  Py_ssize_t count =
      names ? PyTuple_Size(names) : (Py_ssize_t)self->model->info->graph.output_count;
  for (Py_ssize_t i = 0; names && i < count; i++)
    if (output_number(self, PyTuple_GetItem(names, i)) < 0) return Py_NewRef(Py_None);
  outcome read = read_feed(self, feed, l);
  if (read == DONE && arrays != Py_None) read = read_buffers(self, arrays, l);
  if (read == UNKNOWN_NAME) return Py_NewRef(Py_None);
  if (read == FAILED || !compute(l, options)) return NULL;
  PyObject *list = PyList_New(count);
  for (Py_ssize_t i = 0; list && i < count; i++) {
    PyObject *item = result(l, names ? output_number(self, PyTuple_GetItem(names, i)) : i);
    if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
  }
  return list;
}

static PyObject *program_run(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
  program_object *self = (program_object *)object;
  if (count != 4 || (arguments[3] != Py_None && !PyDict_Check(arguments[3])))
    return PyErr_Format(PyExc_TypeError, "run takes names, a feed, options and buffers");
  PyObject *names = arguments[0], *feed = arguments[1];
  if (!PyDict_Check(feed) || (names != Py_None && !PyList_Check(names) && !PyTuple_Check(names)))
    return Py_NewRef(Py_None);
  lane *l = lane_take(self);
  if (!l) return NULL;
  bool wants_all = names == Py_None || PySequence_Size(names) == 0;
  names = wants_all ? NULL : hold(l->held, PySequence_Tuple(names));
  PyObject *list =
      wants_all || names ? run_in(self, l, names, feed, arguments[2], arguments[3]) : NULL;
  lane_return(self, l);
  return list;
}

/* ---- The type ---- */

static void program_free(PyObject *object) {
  program_object *self = (program_object *)object;
  for (lane *l = self->idle, *next; l; l = next) {
    next = l->next;
    lane_free(l);
  }
  for (size_t i = 0; i < self->input_count; i++) Py_DECREF(self->inputs[i].name);
  PyMem_Free(self->inputs);
  oxl_program_free(self->program);
  Py_XDECREF(self->output_numbers);
  Py_XDECREF(self->given);
  Py_XDECREF(self->extra);
  Py_XDECREF((PyObject *)self->model);
  free_instance(object);
}

static bool list_inputs(program_object *self) {
  const oxl_graph_info *graph = &self->model->info->graph;
  self->inputs = PyMem_Calloc(graph->input_count, sizeof(port));
  if (!self->inputs) return PyErr_NoMemory() != NULL;
  for (size_t i = 0; i < graph->input_count; i++) {
    PyObject *name = from_name(graph->inputs[i].name);
    if (!name) return false;
    if (!graph->inputs[i].weight || PySet_Contains(self->given, name) == 1)
      self->inputs[self->input_count++] = (port){name, &graph->inputs[i]};
    else
      Py_DECREF(name);
  }
  return true;
}

static bool list_outputs(program_object *self) {
  self->idle = lane_create(self);
  self->output_numbers = self->idle ? PyDict_New() : NULL;
  if (!self->output_numbers) return false;
  const oxl_named_datum *outputs = oxl_session_outputs(self->idle->session, &self->output_count);
  bool is_listed = true;
  for (size_t i = self->output_count; is_listed && i-- > 0;) {
    PyObject *name = from_name(outputs[i].name), *number = PyLong_FromSize_t(i);
    is_listed = name && number && PyDict_SetItem(self->output_numbers, name, number) == 0;
    Py_XDECREF(name);
    Py_XDECREF(number);
  }
  return is_listed;
}

static PyObject *program_new(PyTypeObject *type, PyObject *arguments,
                             PyObject *Py_UNUSED(keywords)) {
  PyObject *model, *given, *extra;
  int threads, optimize;
  if (!PyArg_ParseTuple(arguments, "OipO!O!", &model, &threads, &optimize, &PyFrozenSet_Type,
                        &given, &PyFrozenSet_Type, &extra))
    return NULL;
  if (!is_model(model)) return PyErr_Format(PyExc_TypeError, "%R is no Model", model);
  program_object *self = (program_object *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->model = (model_object *)Py_NewRef(model);
  self->threads = threads;
  self->optimize = optimize;
  self->given = Py_NewRef(given);
  self->extra = Py_NewRef(extra);
  self->forks = forks;
  if (!compile(self, true) || !list_inputs(self) || !list_outputs(self)) Py_CLEAR(self);
  return (PyObject *)self;
}

static PyObject *program_warning(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  const char *warning = oxl_program_warning(((program_object *)self)->program);
  return from_name(warning ? warning : "");
}

static PyMethodDef methods[] = {{"run", (PyCFunction)(void (*)(void))program_run, METH_FASTCALL},
                                {"warning", program_warning, METH_NOARGS},
                                {NULL}};
static PyType_Slot slots[] = {
    {Py_tp_new, program_new}, {Py_tp_dealloc, program_free}, {Py_tp_methods, methods}, {0}};
PyType_Spec program_spec = {"onnxlab._native.Program", sizeof(program_object), 0,
                            Py_TPFLAGS_DEFAULT, slots};
