#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/tensor.h"

namespace pl {

/// The tensors in a `.safetensors` file, whose bytes must outlast this. Errors give the cause, to which the
/// caller adds the path.
class Safetensors {
 public:
  explicit Safetensors(std::string_view file);

  /// `key` may be empty if there is only one.
  Tensor tensor(const std::string& key) const;

 private:
  struct Entry {
    std::string type;
    Shape shape;
    /// Where it begins and ends in the data.
    Shape span;
  };

  const Entry& find(const std::string& key) const;

  std::map<std::string, Entry> entries_;
  std::string_view data_;
};

/// The bytes of a `.safetensors` file.
std::string format_safetensors(const std::map<std::string, Tensor>& tensors);

}  // namespace pl
