#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "config/onnx/message.h"
#include "config/onnx/stored_tensor.h"

namespace pl::onnx {

/// The bytes must last until the load ends.
using ReadFile = std::function<std::string_view(const std::string& path)>;

/// Finds the bytes of a model's tensors: raw, listed in a typed field, or in a file in the model's folder.
class TensorReader {
 public:
  TensorReader(std::filesystem::path model, const ReadFile& read_file)
      : model_(std::move(model)), read_file_(read_file) {}

  StoredTensor read(const Message& tensor);

 private:
  std::string_view external_bytes(const Message& tensor, Index length);

  std::filesystem::path model_;
  const ReadFile& read_file_;
  std::map<std::string, std::string_view> external_files_;
};

}  // namespace pl::onnx
