/* The extension onnxlab._native. As in CPython, NULL or false means that an exception is set. */
#ifndef OXL_PYTHON_NATIVE_H
#define OXL_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <onnxlab/onnxlab.h>

/* module.c */
bool succeeded(oxl_status status, const oxl_error *err); /* Raises what onnxlab.errors lists. */
void free_instance(PyObject *self);
/* Gives `object`, which is a new reference or NULL, to the list `held` to keep alive. */
PyObject *hold(PyObject *held, PyObject *object);
/* Bytes that are not UTF-8 survive the way to Python and back. */
PyObject *from_text(const void *data, size_t size);
PyObject *from_name(const char *name);
PyObject *to_utf8(PyObject *text);

/* values.c */
bool start_values(void);
/* The datum borrows from objects that are put in `held`. Release it, also after a failure. */
bool to_datum(PyObject *object, const oxl_type *type, const char *name, PyObject *held,
              oxl_datum *datum);
PyObject *from_datum(const oxl_datum *datum);
bool would_share(const oxl_datum *datum); /* Whether what that gives lies in the datum's storage. */
PyObject *from_block(uint8_t *block, size_t size); /* Takes the block, even on failure. */
bool to_buffer(PyObject *array, oxl_output_buffer *buffer);
bool check_buffer(PyObject *array, const oxl_named_datum *output); /* After the run. */

/* model.c */
typedef struct {
  PyObject ob_base;
  oxl_model *model;
  const oxl_model_info *info;
  PyObject *held; /* What the model borrows from. */
} model_object;

extern PyType_Spec model_spec;
bool is_model(PyObject *object);

/* program.c */
extern PyType_Spec program_spec;
bool start_programs(void);

#endif
