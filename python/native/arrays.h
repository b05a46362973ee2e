#pragma once

#include <nanobind/ndarray.h>

#include "bindings.h"
#include "config/load_options.h"

namespace pl::python {

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using HeldFiles = std::map<std::filesystem::path, nb::bytes>;
using HeldArrays = std::map<std::string, Array>;

/// The array holds float32 or float64.
inline Tensor tensor_of(const Array& array) {
  Tensor tensor({array.shape_ptr(), array.shape_ptr() + array.ndim()},
                array.itemsize() == sizeof(float) ? DType::Float32 : DType::Float64);
  std::copy_n(static_cast<const std::byte*>(array.data()), tensor.size() * size_of(tensor.dtype()),
              tensor.bytes());
  return tensor;
}

/// Lets a load read what Python holds.
inline void hold(LoadOptions& options, const HeldFiles& files, const HeldArrays& tensors) {
  for (const auto& [name, bytes] : files) options.files[name] = {bytes.c_str(), bytes.size()};
  for (const auto& [name, array] : tensors) options.tensors[name] = tensor_of(array);
}

}  // namespace pl::python
