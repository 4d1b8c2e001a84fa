/* Python's values to the library's, and back. */
#include "native.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>
#include <stdarg.h>
#include <stdio.h>

static PyObject *types_module;

bool start_values(void) {
  if (_import_array() < 0) return false;
  types_module = PyImport_ImportModule("onnxlab._types");
  return types_module != NULL;
}

/* Borrowed. They are made on first use, so that most programs never import ml_dtypes. */
static PyArray_Descr *numpy_type(oxl_dtype dtype) {
  static PyObject *known[OXL_DTYPE_COUNT];
  if (!known[dtype]) known[dtype] = PyObject_CallMethod(types_module, "numpy_type", "i", dtype);
  return (PyArray_Descr *)known[dtype];
}

static bool refuse(const char *name, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject *cause = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  PyObject *text = cause ? PyUnicode_AsEncodedString(cause, "utf-8", "replace") : NULL;
  if (text) {
    oxl_error err;
    snprintf(err.message, sizeof err.message, "'%s': %s", name, PyBytes_AsString(text));
    succeeded(OXL_BAD_INPUT, &err);
  }
  Py_XDECREF(text);
  Py_XDECREF(cause);
  return false;
}

/* Adds the value's name to NumPy's complaint about it. */
static bool refuse_conversion(const char *name) {
  if (!PyErr_ExceptionMatches(PyExc_ValueError) && !PyErr_ExceptionMatches(PyExc_TypeError) &&
      !PyErr_ExceptionMatches(PyExc_OverflowError))
    return false;
  PyObject *class, *cause, *traceback;
  PyErr_Fetch(&class, &cause, &traceback);
  refuse(name, "%S", cause);
  Py_XDECREF(class);
  Py_XDECREF(cause);
  Py_XDECREF(traceback);
  return false;
}

/* The library extends the sign of these through their byte, and ml_dtypes does not. */
static int narrow_bits(oxl_dtype dtype) { return dtype == OXL_I4 ? 4 : dtype == OXL_I2 ? 2 : 0; }

static bool extend_signs(const oxl_tensor *in, oxl_tensor *out) {
  oxl_error err;
  if (!succeeded(oxl_tensor_create(out, in->dtype, &in->shape, &err), &err)) return false;
  int sign = 1 << (narrow_bits(in->dtype) - 1);
  for (int64_t i = 0, count = oxl_tensor_count(in); i < count; i++) {
    int byte = ((const uint8_t *)in->data)[i];
    ((int8_t *)out->data)[i] = (int8_t)((byte & (sign - 1)) - (byte & sign));
  }
  return true;
}

static void trim_signs(const oxl_tensor *tensor) {
  int bits = narrow_bits(tensor->dtype);
  for (int64_t i = 0, count = bits ? oxl_tensor_count(tensor) : 0; i < count; i++)
    ((uint8_t *)tensor->data)[i] &= (1 << bits) - 1;
}

/* ---- From Python ---- */

static bool set_string(oxl_tensor *tensor, int64_t index, PyObject *item) {
  PyObject *text = PyBytes_Check(item) ? Py_NewRef(item) : PyObject_Str(item);
  PyObject *bytes = text && !PyBytes_Check(text) ? to_utf8(text) : Py_XNewRef(text);
  Py_XDECREF(text);
  if (!bytes) return false;
  oxl_error err;
  oxl_bytes span = {(const uint8_t *)PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
  oxl_status status = oxl_tensor_set_string(tensor, index, span, &err);
  Py_DECREF(bytes);
  return succeeded(status, &err);
}

static bool copy_strings(const oxl_tensor *objects, oxl_tensor *out) {
  oxl_error err;
  if (!succeeded(oxl_tensor_create(out, OXL_STRING, &objects->shape, &err), &err)) return false;
  for (int64_t i = 0, count = oxl_tensor_count(out); i < count; i++) {
    PyObject *item = ((PyObject **)objects->data)[i];
    if (!set_string(out, i, item ? item : Py_None)) return false;
  }
  return true;
}

/* The array itself if it is dense and of that type. Without a type, it has its own. */
static PyArrayObject *as_array(PyObject *object, oxl_dtype dtype, PyObject *held) {
  PyArray_Descr *type = dtype ? numpy_type(dtype) : NULL;
  if (dtype && !type) return NULL;
  Py_XINCREF((PyObject *)type);
  int flags = type ? NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_FORCECAST : 0;
  return (PyArrayObject *)hold(held, PyArray_FromAny(object, type, 0, 0, flags, NULL));
}

/* Python's own numbers and lists have no type, and take the model's. Arrays keep theirs. */
static bool is_plain(PyObject *object) {
  return PyList_Check(object) || PyTuple_Check(object) || PyLong_CheckExact(object) ||
         PyFloat_CheckExact(object) || PyBool_Check(object);
}

static oxl_dtype element_type(PyArrayObject *array) {
  PyObject *number = PyObject_CallMethod(types_module, "element_type", "O", PyArray_DESCR(array));
  oxl_dtype dtype = number ? (oxl_dtype)PyLong_AsLong(number) : OXL_NO_DTYPE;
  Py_XDECREF(number);
  return dtype;
}

static bool to_tensor(PyObject *object, oxl_dtype declared, const char *name, PyObject *held,
                      oxl_tensor *tensor) {
  PyArrayObject *array = PyArray_Check(object)
                             ? (PyArrayObject *)hold(held, Py_NewRef(object))
                             : as_array(object, is_plain(object) ? declared : OXL_NO_DTYPE, held);
  if (!array) return refuse_conversion(name);
  PyArray_Descr *expected = declared ? numpy_type(declared) : NULL;
  if (declared && !expected) return false;
  bool is_ready = PyArray_DESCR(array) == expected && PyArray_IS_C_CONTIGUOUS(array);
  oxl_dtype dtype = is_ready ? declared : element_type(array);
  if (!dtype) return refuse_conversion(name);
  if (PyArray_ISOBJECT(array) && PyArray_NDIM(array) == 0 && !PyArray_Check(object))
    return refuse(name, "it is a %R, but the model takes a tensor", Py_TYPE(object));
  if (PyArray_NDIM(array) > OXL_MAX_RANK)
    return refuse(name, "it has %d axes, and the limit is %d", PyArray_NDIM(array), OXL_MAX_RANK);
  if (!is_ready) array = as_array((PyObject *)array, dtype, held);
  if (!array) return refuse_conversion(name);
  oxl_tensor borrowed = {dtype, {PyArray_NDIM(array)}, PyArray_DATA(array)};
  for (int i = 0; i < borrowed.shape.rank; i++) borrowed.shape.dims[i] = PyArray_DIM(array, i);
  if (dtype == OXL_STRING) return copy_strings(&borrowed, tensor);
  if (narrow_bits(dtype)) return extend_signs(&borrowed, tensor);
  *tensor = borrowed;
  return true;
}

static bool to_container(PyObject *items, oxl_kind kind, const oxl_type *const types[2],
                         const char *name, PyObject *held, oxl_datum *datum) {
  oxl_error err;
  if (!hold(held, items)) return false;
  Py_ssize_t count = PyTuple_Size(items);
  if (!succeeded(oxl_datum_create(datum, kind, (size_t)count, &err), &err)) return false;
  for (Py_ssize_t i = 0; i < count; i++)
    if (!to_datum(PyTuple_GetItem(items, i), types[i > 0], name, held, &datum->items[i]))
      return false;
  return true;
}

bool to_datum(PyObject *object, const oxl_type *type, const char *name, PyObject *held,
              oxl_datum *datum) {
  oxl_kind kind = type && type->kind ? type->kind : OXL_TENSOR;
  if (kind == OXL_TENSOR) {
    datum->kind = OXL_TENSOR;
    return to_tensor(object, type ? type->dtype : OXL_NO_DTYPE, name, held, &datum->tensor);
  }
  const oxl_type key = {OXL_TENSOR, type->dtype};
  const oxl_type *const types[] = {kind == OXL_MAP ? &key : type->element, type->element};
  PyObject *items;
  if (kind == OXL_OPTIONAL)
    items = PyTuple_Pack(object != Py_None, object);
  else if (kind == OXL_SEQUENCE && (PyList_Check(object) || PyTuple_Check(object)))
    items = PySequence_Tuple(object);
  else if (kind == OXL_MAP && PyDict_Check(object))
    items = Py_BuildValue("NN", PyDict_Keys(object), PyDict_Values(object));
  else
    return refuse(name, "it is a %R, but the model takes a %s", Py_TYPE(object),
                  kind == OXL_MAP ? "dict" : "list");
  return to_container(items, kind, types, name, held, datum);
}

bool to_buffer(PyObject *array, oxl_output_buffer *buffer) {
  PyArrayObject *target = (PyArrayObject *)array;
  if (!PyArray_Check(array) || !PyArray_ISCARRAY(target) ||
      PyDataType_REFCHK(PyArray_DESCR(target)))
    return refuse(buffer->name, "an output's buffer must be a dense, writable array of numbers");
  buffer->data = PyArray_DATA(target);
  buffer->size = (size_t)PyArray_NBYTES(target);
  return true;
}

/* ---- To Python ---- */

/* NumPy allocates the elements if `data` is NULL. */
static PyObject *new_array(oxl_dtype dtype, const oxl_shape *shape, void *data) {
  PyArray_Descr *type = numpy_type(dtype);
  if (!type) return NULL;
  npy_intp dims[OXL_MAX_RANK];
  for (int i = 0; i < shape->rank; i++) dims[i] = (npy_intp)shape->dims[i];
  Py_INCREF((PyObject *)type);
  return PyArray_NewFromDescr(&PyArray_Type, type, shape->rank, dims, NULL, data,
                              data ? NPY_ARRAY_CARRAY : 0, NULL);
}

static void release_storage(PyObject *owner) {
  oxl_tensor_release(&(oxl_tensor){.storage = PyCapsule_GetPointer(owner, NULL)});
}

static void release_block(PyObject *owner) { oxl_free(PyCapsule_GetPointer(owner, NULL)); }

/* Takes `owner`, which keeps the tensor's data alive. */
static PyObject *owned_array(const oxl_tensor *tensor, PyObject *owner) {
  PyObject *array = new_array(tensor->dtype, &tensor->shape, tensor->data);
  if (!array)
    Py_DECREF(owner);
  else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
    Py_CLEAR(array);
  return array;
}

PyObject *from_block(uint8_t *block, size_t size) {
  PyObject *owner = PyCapsule_New(block, NULL, release_block);
  if (owner) return owned_array(&(oxl_tensor){OXL_U8, {1, {(int64_t)size}}, block}, owner);
  oxl_free(block);
  return NULL;
}

static PyObject *from_strings(const oxl_tensor *tensor) {
  PyObject *array = new_array(OXL_STRING, &tensor->shape, NULL);
  for (int64_t i = 0, count = oxl_tensor_count(tensor); array && i < count; i++) {
    oxl_bytes text = oxl_tensor_string(tensor, i);
    PyObject **items = (PyObject **)PyArray_DATA((PyArrayObject *)array);
    items[i] = from_text(text.data, text.size);
    if (!items[i]) Py_CLEAR(array);
  }
  return array;
}

static PyObject *from_tensor(const oxl_tensor *tensor) {
  if (tensor->dtype == OXL_STRING) return from_strings(tensor);
  oxl_error err;
  oxl_tensor kept;
  if (!succeeded(oxl_tensor_keep(&kept, tensor, &err), &err)) return NULL;
  trim_signs(&kept);
  PyObject *owner = PyCapsule_New(kept.storage, NULL, release_storage);
  if (owner) return owned_array(&kept, owner);
  oxl_tensor_release(&kept);
  return NULL;
}

/* The elements as Python's own numbers or strings. */
static PyObject *to_list(const oxl_tensor *vector) {
  PyObject *array = vector->dtype == OXL_STRING
                        ? from_strings(vector)
                        : new_array(vector->dtype, &vector->shape, vector->data);
  PyObject *list = array ? PyArray_ToList((PyArrayObject *)array) : NULL;
  Py_XDECREF(array);
  return list;
}

/* The maps of a classifier all have the same keys. Those are converted once, and copying a dict
 * that has them saves growing each. */
typedef struct {
  const oxl_tensor *tensor;
  PyObject *list, *dict;
} last_keys;

static bool convert_keys(const oxl_tensor *keys, last_keys *last) {
  if (last->dict && last->tensor->data == keys->data &&
      oxl_tensor_count(last->tensor) == oxl_tensor_count(keys))
    return true;
  Py_XDECREF(last->list);
  Py_XDECREF(last->dict);
  *last = (last_keys){keys, to_list(keys)};
  if (last->list)
    last->dict = PyObject_CallMethod((PyObject *)&PyDict_Type, "fromkeys", "O", last->list);
  return last->dict != NULL;
}

static PyObject *from_map(const oxl_tensor *keys, const oxl_tensor *values, last_keys *last) {
  if (!convert_keys(keys, last)) return NULL;
  bool are_floats = values->dtype == OXL_F32 && values->shape.rank == 1;
  PyObject *list = are_floats ? NULL : to_list(values);
  PyObject *map = are_floats || list ? PyDict_Copy(last->dict) : NULL;
  for (int64_t i = 0, count = oxl_tensor_count(keys); map && i < count; i++) {
    PyObject *value =
        list ? PySequence_GetItem(list, i) : PyFloat_FromDouble(((const float *)values->data)[i]);
    if (!value || PyDict_SetItem(map, PyList_GetItem(last->list, i), value) < 0) Py_CLEAR(map);
    Py_XDECREF(value);
  }
  Py_XDECREF(list);
  return map;
}

static PyObject *from_any(const oxl_datum *datum, last_keys *last) {
  const oxl_datum *items = datum->items;
  if (datum->kind == OXL_TENSOR) return from_tensor(&datum->tensor);
  if (datum->kind == OXL_MAP) return from_map(&items[0].tensor, &items[1].tensor, last);
  if (datum->kind != OXL_SEQUENCE) return datum->count ? from_any(items, last) : Py_NewRef(Py_None);
  PyObject *list = PyList_New((Py_ssize_t)datum->count);
  for (size_t i = 0; list && i < datum->count; i++) {
    PyObject *item = from_any(&items[i], last);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
  }
  return list;
}

PyObject *from_datum(const oxl_datum *datum) {
  last_keys last = {0};
  PyObject *object = from_any(datum, &last);
  Py_XDECREF(last.list);
  Py_XDECREF(last.dict);
  return object;
}

bool would_share(const oxl_datum *datum) {
  if (datum->kind == OXL_TENSOR) return datum->tensor.dtype != OXL_STRING;
  for (size_t i = 0; datum->kind != OXL_MAP && i < datum->count; i++)
    if (would_share(&datum->items[i])) return true;
  return false;
}

bool check_buffer(PyObject *array, const oxl_named_datum *output) {
  const oxl_tensor *tensor = &output->datum.tensor;
  PyArrayObject *given = (PyArrayObject *)array;
  PyArrayObject *found = (PyArrayObject *)new_array(tensor->dtype, &tensor->shape, tensor->data);
  if (!found) return false;
  bool fits = PyArray_SAMESHAPE(given, found) && PyArray_EquivArrTypes(given, found);
  PyObject *shape = fits ? NULL : PyObject_GetAttrString((PyObject *)found, "shape");
  if (shape)
    refuse(output->name, "the output is %S of shape %S, and its buffer is not",
           PyArray_DESCR(found), shape);
  Py_XDECREF(shape);
  Py_DECREF((PyObject *)found);
  if (fits) trim_signs(tensor);
  return fits;
}
