#pragma once

#include <nanobind/nanobind.h>

#include <exception>

// The module pulseline._native. It is private, and as thin as it can be: the package around it checks and
// converts what users give. python/pulseline/_native.pyi declares it.

namespace pl::python {

namespace nb = nanobind;

/// A message may quote a name that is not UTF-8.
nb::object text_of(const std::exception& fault);

void bind_audio(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_stream(nb::module_& module);
void bind_time_base(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace pl::python
