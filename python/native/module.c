#include "native.h"

#include <string.h>

static const char *error_class(oxl_status status) {
  switch (status) {
    case OXL_NO_MEMORY: return "OutOfMemory";
    case OXL_IO_ERROR: return "NoSuchFile";
    case OXL_BAD_FILE: return "InvalidProtobuf";
    case OXL_BAD_MODEL: return "InvalidGraph";
    case OXL_BAD_SHAPE:
    case OXL_BAD_INPUT:
    case OXL_BAD_USAGE: return "InvalidArgument";
    case OXL_UNSUPPORTED: return "NotImplemented";
    default: return "Fail";
  }
}

bool succeeded(oxl_status status, const oxl_error *err) {
  if (status == OXL_OK) return true;
  PyObject *errors = PyImport_ImportModule("onnxlab.errors");
  PyObject *class = errors ? PyObject_GetAttrString(errors, error_class(status)) : NULL;
  if (class) PyErr_Format(class, "%s", err->message);
  Py_XDECREF(class);
  Py_XDECREF(errors);
  return false;
}

void free_instance(PyObject *self) {
  PyObject *type = (PyObject *)Py_TYPE(self);
  PyObject_Free(self);
  Py_DECREF(type);
}

PyObject *hold(PyObject *held, PyObject *object) {
  bool is_held = object && PyList_Append(held, object) == 0;
  Py_XDECREF(object);
  return is_held ? object : NULL;
}

PyObject *from_text(const void *data, size_t size) {
  return PyUnicode_DecodeUTF8(data, (Py_ssize_t)size, "surrogateescape");
}

PyObject *from_name(const char *name) { return from_text(name, strlen(name)); }

PyObject *to_utf8(PyObject *text) {
  return PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
}

static bool add_type(PyObject *module, PyType_Spec *spec) {
  PyObject *type = PyType_FromSpec(spec);
  bool added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
  Py_XDECREF(type);
  return added;
}

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier) */
PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "onnxlab._native", .m_size = -1};
  if (!start_values() || !start_programs()) return NULL;
  PyObject *module = PyModule_Create(&definition);
  if (module && add_type(module, &model_spec) && add_type(module, &program_spec) &&
      PyModule_AddStringConstant(module, "version", oxl_version()) == 0)
    return module;
  Py_XDECREF(module);
  return NULL;
}
