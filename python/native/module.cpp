#include <cerrno>
#include <cstring>
#include <system_error>

#include "bindings.h"
#include "engine/error.h"

namespace pl::python {

nb::object text_of(const std::exception& fault) {
  return nb::steal(PyUnicode_DecodeUTF8(fault.what(), std::strlen(fault.what()), "replace"));
}

namespace {

void translate(const std::exception_ptr& thrown, void* error_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(error_type), text_of(error).ptr());
  } catch (const std::system_error& failure) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(failure.code().value(), text_of(failure)).ptr());
  }
}

}  // namespace
}  // namespace pl::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): the macro's own signature.
  namespace nb = nanobind;
  // Streams that are alive when the interpreter exits are no leak.
  nb::set_leak_warnings(false);
  PyObject* error_type = PyErr_NewExceptionWithDoc(
      "pulseline.Error", "A bad call, pipeline, signal or saved state. It reads 'place: cause; remedy'.",
      PyExc_ValueError, nullptr);
  module.attr("Error") = nb::handle(error_type);
  nb::register_exception_translator(pl::python::translate, error_type);

  module.attr("version") = PULSELINE_VERSION;
  pl::python::bind_audio(module);
  pl::python::bind_batch(module);
  pl::python::bind_pipeline(module);
  pl::python::bind_stream(module);
  pl::python::bind_time_base(module);
  pl::python::bind_training(module);
}
