#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/counted_vector.h"

namespace pl::onnx {

/// The remedy for a damaged file.
constexpr std::string_view kExportAgain = "export or copy the model again";

/// A protobuf message, read in place. Nothing is parsed until a field is asked for, and then only this
/// message's own level, so a file cannot nest deeper than its reader chooses to go. Each question is one pass
/// over the fields, and is charged to the load's limits. Damage throws an Error.
///
/// As in protobuf, the last of a single field counts, and one of another wire type than is asked for is
/// ignored.
class Message {
 public:
  /// A field's number in onnx.proto.
  using Field = std::uint32_t;

  explicit Message(std::string_view bytes = {}) : bytes_(bytes) {}

  std::optional<std::int64_t> integer(Field field) const;
  std::optional<std::string_view> bytes(Field field) const;
  /// These two are empty if the field is absent.
  std::string text(Field field) const;
  Message message(Field field) const { return Message(bytes(field).value_or("")); }

  // Repeated fields. Numbers may be packed or not.

  void for_each(Field field, const std::function<void(const Message&)>& visit) const;
  std::vector<std::string> texts(Field field) const;
  void for_each_integer(Field field, const std::function<void(std::int64_t)>& visit) const;
  CountedVector<std::int64_t> integers(Field field) const;
  /// Floats or doubles, of `width` bytes each, in runs that are little-endian.
  void for_each_run(Field field, std::size_t width, const std::function<void(std::string_view)>& visit) const;

 private:
  std::string_view bytes_;
};

}  // namespace pl::onnx
