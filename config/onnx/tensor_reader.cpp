#include "config/onnx/tensor_reader.h"

#include <fmt/format.h>

#include "config/file_contents.h"
#include "config/onnx/schema.h"
#include "config/text.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

Index read_byte_count(const std::string& key, const std::string& text) {
  if (const std::optional<Index> count = parse_all<Index>(text); count && *count >= 0) return *count;
  throw Error(fmt::format("the {} of its external data is '{}'", key, text), kExportAgain);
}

/// A link may lead to where the model itself really is, as in a cache of downloads, but nowhere else.
std::filesystem::path locate_external_file(const std::filesystem::path& model, const std::string& location) {
  namespace fs = std::filesystem;
  const fs::path relative = fs::path(location).lexically_normal();
  const fs::path path = model.parent_path() / relative;
  std::error_code ignored;
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string::npos ||
      (fs::exists(path, ignored) && !lies_within(path, fs::absolute(model).parent_path()) &&
       !lies_within(path, fs::canonical(model, ignored).parent_path()))) {
    throw Error(fmt::format("its external file '{:.300}' is outside the model's folder", location),
                "save the model with its weights beside it");
  }
  return path;
}

StoredTensor read_listed_floats(const Message& tensor, DataType type, const Shape& shape) {
  const Message::Field field =
      type == DataType::Float ? schema::tensor::kFloatData : schema::tensor::kDoubleData;
  const std::size_t width = bits_of(type) / 8;
  // Nearly every writer packs them in one run, which is then the same as raw data.
  Index runs = 0;
  std::string_view last;
  tensor.for_each_run(field, width, [&](std::string_view run) {
    ++runs;
    last = run;
  });
  if (runs <= 1) return {type, shape, last};
  CountedVector<char> bytes;
  tensor.for_each_run(field, width,
                      [&](std::string_view run) { bytes.insert(bytes.end(), run.begin(), run.end()); });
  return {type, shape, std::move(bytes)};
}

/// Each listed integer holds the bits of one element, or one byte of elements that are narrower than that.
StoredTensor read_listed_integers(const Message& tensor, DataType type, const Shape& shape) {
  const bool is_wide_unsigned = type == DataType::UInt32 || type == DataType::UInt64;
  const Message::Field field = type == DataType::Int64 ? schema::tensor::kInt64Data
                               : is_wide_unsigned      ? schema::tensor::kUint64Data
                                                       : schema::tensor::kInt32Data;
  const Index bits = bits_of(type);
  CountedVector<char> bytes;
  tensor.for_each_integer(field, [&](std::int64_t number) {
    for (Index shift = 0; shift < bits; shift += 8) bytes.push_back(static_cast<char>(number >> shift));
  });
  return {type, shape, std::move(bytes)};
}

}  // namespace

StoredTensor TensorReader::read(const Message& tensor) {
  const auto type = static_cast<DataType>(tensor.integer(schema::tensor::kDataType).value_or(0));
  const CountedVector<std::int64_t> dimensions = tensor.integers(schema::tensor::kDims);
  const Shape shape(dimensions.begin(), dimensions.end());
  check_tensor_size(shape, 1);
  if (tensor.integer(schema::tensor::kDataLocation) == schema::tensor::kExternal)
    return {type, shape,
            external_bytes(tensor, ceil_div(checked_product(element_count(shape), bits_of(type)), 8))};
  if (const auto raw = tensor.bytes(schema::tensor::kRawData)) return {type, shape, *raw};
  const bool lists_floats = type == DataType::Float || type == DataType::Double;
  return lists_floats ? read_listed_floats(tensor, type, shape) : read_listed_integers(tensor, type, shape);
}

std::string_view TensorReader::external_bytes(const Message& tensor, Index length) {
  std::string location;
  Index offset = 0;
  tensor.for_each(schema::tensor::kExternalData, [&](const Message& entry) {
    const std::string key = entry.text(schema::entry::kKey);
    const std::string value = entry.text(schema::entry::kValue);
    if (key == "location") location = value;
    if (key == "offset") offset = read_byte_count(key, value);
    if (key == "length") length = read_byte_count(key, value);
  });
  const auto [file, is_new] = external_files_.try_emplace(location);
  if (is_new) {
    const std::string path = locate_external_file(model_, location).string();
    file->second = at_place(path, [&] { return read_file_(path); });
  }
  const Index size = std::ssize(file->second);
  return file->second.substr(std::min(offset, size), std::min(length, size));
}

}  // namespace pl::onnx
