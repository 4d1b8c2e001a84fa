/* _native.Model: a loaded model. _native.pyi gives the signatures. */
#include "native.h"

static void model_free(PyObject *object) {
  model_object *self = (model_object *)object;
  oxl_model_info_free(self->info);
  oxl_model_free(self->model);
  Py_XDECREF(self->held);
  free_instance(object);
}

static bool to_weights(PyObject *pairs, PyObject *held, oxl_named_datum *weights) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); i++) {
    PyObject *name, *array;
    if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "UO", &name, &array)) return false;
    PyObject *text = hold(held, to_utf8(name));
    if (!text) return false;
    weights[i].name = PyBytes_AsString(text);
    if (!to_datum(array, NULL, weights[i].name, held, &weights[i].datum)) return false;
  }
  return true;
}

/* Without `content`, opens the file at `path`. With it, `path` is the side files' folder or NULL.
 */
static bool load(model_object *self, PyObject *content, const char *path,
                 const oxl_load_options *options) {
  Py_buffer view = {0};
  if (content) {
    PyObject *pinned = hold(self->held, PyMemoryView_FromObject(content));
    if (!pinned || PyObject_GetBuffer(pinned, &view, PyBUF_SIMPLE) < 0) return false;
  }
  oxl_error err;
  PyThreadState *state = PyEval_SaveThread();
  oxl_status status = content ? oxl_parse_model((oxl_bytes){view.buf, (size_t)view.len}, path,
                                                options, &self->model, &err)
                              : oxl_load_model(path, options, &self->model, &err);
  if (status == OXL_OK) status = oxl_inspect(self->model, 0, &self->info, &err);
  PyEval_RestoreThread(state);
  PyBuffer_Release(&view);
  return succeeded(status, &err);
}

static PyObject *model_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  PyObject *content, *pairs;
  const char *path;
  int copies = false;
  if (!PyArg_ParseTuple(arguments, "OyO!|p", &content, &path, &PyTuple_Type, &pairs, &copies))
    return NULL;
  size_t count = (size_t)PyTuple_Size(pairs);
  oxl_named_datum *weights = PyMem_Calloc(count, sizeof *weights);
  if (!weights) return PyErr_NoMemory();
  model_object *self = (model_object *)PyType_GenericAlloc(type, 0);
  if (self) self->held = PyList_New(0);
  bool is_loaded =
      self && self->held && to_weights(pairs, self->held, weights) &&
      load(self, content == Py_None ? NULL : content, *path || content == Py_None ? path : NULL,
           &(oxl_load_options){.weights = weights, .weight_count = count, .copies_files = copies});
  for (size_t i = 0; i < count; i++) oxl_datum_release(&weights[i].datum);
  PyMem_Free(weights);
  if (!is_loaded) Py_CLEAR(self);
  return (PyObject *)self;
}

typedef PyObject *describer(const void *item);

static PyObject *list_of(describer *describe, const void *items, size_t count, size_t size) {
  PyObject *list = PyList_New(0);
  for (size_t i = 0; list && i < count; i++)
    if (!hold(list, describe((const char *)items + i * size))) Py_CLEAR(list);
  return list;
}

#define LIST_OF(describe, items, count) list_of(describe, items, count, sizeof *(items))

static PyObject *describe_dim(const void *item) {
  const oxl_declared_dim *dim = item;
  if (dim->size >= 0) return PyLong_FromLongLong(dim->size);
  return dim->name && *dim->name ? from_name(dim->name) : Py_NewRef(Py_None);
}

static PyObject *describe_type(const oxl_type *type) {
  if (!type || !type->kind) return Py_NewRef(Py_None);
  size_t rank = type->kind == OXL_TENSOR && type->rank > 0 ? (size_t)type->rank : 0;
  return Py_BuildValue("iiNN", type->kind, type->dtype, LIST_OF(describe_dim, type->dims, rank),
                       describe_type(type->element));
}

static PyObject *describe_value(const void *item) {
  const oxl_value_info *value = item;
  return Py_BuildValue("NNN", from_name(value->name), describe_type(value->type),
                       PyBool_FromLong(value->weight != NULL));
}

static PyObject *describe_node(const void *item) {
  const oxl_node_info *node = item;
  return LIST_OF(describe_value, node->outputs, node->output_count);
}

static PyObject *describe_entry(const void *item) {
  const oxl_metadata *entry = item;
  return Py_BuildValue("NN", from_name(entry->key), from_name(entry->value));
}

static PyObject *model_ports(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  const oxl_model_info *info = ((model_object *)self)->info;
  return Py_BuildValue("NNL", LIST_OF(describe_value, info->graph.inputs, info->graph.input_count),
                       LIST_OF(describe_value, info->graph.outputs, info->graph.output_count),
                       (long long)info->ir_version);
}

static PyObject *model_metadata(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  const oxl_model_info *info = ((model_object *)self)->info;
  return Py_BuildValue("NNNNNLN", from_name(info->producer_name), from_name(info->graph.name),
                       from_name(info->domain), from_name(info->doc), from_name(info->graph.doc),
                       (long long)info->version,
                       LIST_OF(describe_entry, info->metadata, info->metadata_count));
}

static PyObject *model_infer(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  oxl_error err;
  const oxl_model_info *info;
  PyThreadState *state = PyEval_SaveThread();
  oxl_status status = oxl_inspect(((model_object *)self)->model, OXL_WITH_NODES, &info, &err);
  PyEval_RestoreThread(state);
  if (!succeeded(status, &err)) return NULL;
  const oxl_graph_info *graph = &info->graph;
  PyObject *values =
      Py_BuildValue("NN", LIST_OF(describe_value, graph->outputs, graph->output_count),
                    LIST_OF(describe_node, graph->nodes, graph->node_count));
  oxl_model_info_free(info);
  return values;
}

static PyObject *model_encode(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  oxl_error err;
  uint8_t *bytes;
  size_t size;
  PyThreadState *state = PyEval_SaveThread();
  oxl_status status = oxl_encode_model(((model_object *)self)->model, &bytes, &size, &err);
  PyEval_RestoreThread(state);
  return succeeded(status, &err) ? from_block(bytes, size) : NULL;
}

static PyObject *model_check_support(PyObject *self, PyObject *Py_UNUSED(nothing)) {
  oxl_error err;
  PyThreadState *state = PyEval_SaveThread();
  oxl_status status = oxl_check_support(((model_object *)self)->model, &err);
  PyEval_RestoreThread(state);
  return succeeded(status, &err) ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {{"ports", model_ports, METH_NOARGS},
                                {"metadata", model_metadata, METH_NOARGS},
                                {"infer", model_infer, METH_NOARGS},
                                {"encode", model_encode, METH_NOARGS},
                                {"check_support", model_check_support, METH_NOARGS},
                                {NULL}};
static PyType_Slot slots[] = {
    {Py_tp_new, model_new}, {Py_tp_dealloc, model_free}, {Py_tp_methods, methods}, {0}};
PyType_Spec model_spec = {"onnxlab._native.Model", sizeof(model_object), 0, Py_TPFLAGS_DEFAULT,
                          slots};

bool is_model(PyObject *object) {
  return PyType_GetSlot(Py_TYPE(object), Py_tp_methods) == (void *)methods;
}
