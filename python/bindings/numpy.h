// NumPy's own interface, for calls that take less time than nanobind's conversion of their arrays.
#pragma once

#include "bindings.h"

// After Python.h.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

namespace raggedrnn::python {
namespace {

/// Each source file that includes this header has a table of NumPy's functions to fill.
inline void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

/// Null unless the object is a plain f32 array that has these flags.
inline PyArrayObject* f32_array(nb::handle object, int flags) {
  if (!PyArray_CheckExact(object.ptr())) return nullptr;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const bool fits = PyArray_TYPE(array) == NPY_FLOAT && PyArray_ISNOTSWAPPED(array) &&
                    PyArray_CHKFLAGS(array, flags);
  return fits ? array : nullptr;
}

}  // namespace
}  // namespace raggedrnn::python
