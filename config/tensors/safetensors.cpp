#include "config/tensors/safetensors.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/json/json_values.h"
#include "config/tensors/element_type.h"
#include "engine/error.h"

namespace pl {
namespace {

using Kind = ElementType::Kind;

constexpr std::string_view kSaveAgain = "save or copy the file again";

/// The header is a JSON object, after its length as 8 bytes.
std::string_view read_header(std::string_view file) {
  constexpr Index kLengthBytes = 8;
  if (std::ssize(file) <= kLengthBytes) throw Error("the file is truncated", kSaveAgain);
  if (file[kLengthBytes] != '{') {
    throw Error("this is not a .safetensors file", "save the tensors with safetensors' save_file");
  }
  double length = 0;
  decode_elements({Kind::Unsigned, kLengthBytes}, file.data(), 1, DType::Float64, &length);
  if (length > static_cast<double>(file.size() - kLengthBytes)) {
    throw Error("the file is truncated within its header", kSaveAgain);
  }
  return file.substr(kLengthBytes, static_cast<Index>(length));
}

ElementType element_type(const std::string& name) {
  constexpr std::pair<std::string_view, ElementType> kTypes[] = {
      {"F64", {Kind::Float, 8}},       {"F32", {Kind::Float, 4}},    {"F16", {Kind::Float, 2}},
      {"BF16", {Kind::BrainFloat, 2}}, {"I64", {Kind::Signed, 8}},   {"I32", {Kind::Signed, 4}},
      {"I16", {Kind::Signed, 2}},      {"I8", {Kind::Signed, 1}},    {"U64", {Kind::Unsigned, 8}},
      {"U32", {Kind::Unsigned, 4}},    {"U16", {Kind::Unsigned, 2}}, {"U8", {Kind::Unsigned, 1}},
      {"BOOL", {Kind::Unsigned, 1}}};
  for (const auto& [known, type] : kTypes) {
    if (known == name) return type;
  }
  throw Error(fmt::format("the type '{}' is not supported", name), "save the tensor as F32, F16 or BF16");
}

Error damaged_header() { return {"the .safetensors header is damaged", kSaveAgain}; }

Shape sizes_in(const Json& list) {
  if (!list.is_array()) throw damaged_header();
  Shape sizes;
  for (const Json& size : list) {
    if (!size.is_number_unsigned() || size.get<Index>() < 0) throw damaged_header();
    sizes.push_back(size.get<Index>());
  }
  return sizes;
}

}  // namespace

Safetensors::Safetensors(std::string_view file) try {
  const std::string_view header = read_header(file);
  data_ = file.substr(8 + header.size());
  const Json entries = at_place("its header", [&] { return parse_json(header); });
  for (const auto& item : entries.items()) {
    if (item.key() == "__metadata__") continue;
    const Json& entry = item.value();
    entries_[item.key()] = {entry.at("dtype").get<std::string>(), sizes_in(entry.at("shape")),
                            sizes_in(entry.at("data_offsets"))};
  }
} catch (const Json::exception&) {
  throw damaged_header();
}

const Safetensors::Entry& Safetensors::find(const std::string& key) const {
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  if (entries_.empty()) throw Error("the file holds no tensors", kSaveAgain);
  if (key.empty() && entries_.size() == 1) return entries_.begin()->second;
  std::vector<std::string> keys;
  for (const auto& entry : entries_) keys.push_back(entry.first);
  if (key.empty()) {
    throw Error(fmt::format("the file holds {} tensors", keys.size()),
                fmt::format("name one after the path, such as '#{}'", keys.front()));
  }
  throw Error(fmt::format("there is no tensor '{}'", key), suggest(key, keys));
}

Tensor Safetensors::tensor(const std::string& key) const {
  const auto& [type, shape, span] = find(key);
  if (span.size() != 2 || span[0] > span[1]) throw damaged_header();
  if (span[1] > std::ssize(data_)) {
    throw Error(fmt::format("the file is truncated: the tensor ends at byte {} of the data, and there are {}",
                            span[1], data_.size()),
                kSaveAgain);
  }
  return decode_tensor(element_type(type), shape, data_.substr(span[0], span[1] - span[0]));
}

std::string format_safetensors(const std::map<std::string, Tensor>& tensors) {
  nlohmann::json entries = nlohmann::json::object();
  std::string data;
  // The wider type goes first, so that every tensor is aligned.
  for (const DType dtype : {DType::Float64, DType::Float32}) {
    for (const auto& [key, tensor] : tensors) {
      if (tensor.dtype() != dtype) continue;
      const std::size_t start = data.size();
      data.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.size() * size_of(dtype));
      entries[key] = {{"dtype", dtype == DType::Float64 ? "F64" : "F32"},
                      {"shape", tensor.shape()},
                      {"data_offsets", {start, data.size()}}};
    }
  }
  std::string header = entries.dump();
  header.resize(round_up(std::ssize(header), 8), ' ');
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace pl
