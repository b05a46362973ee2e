// Changes to an ONNX file that leave it a well-formed message, so that they get past the reader to the
// importer.

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "config/onnx/operator.h"
#include "config/onnx/schema.h"
#include "engine/error.h"
#include "fuzz/mutate.h"

namespace pl::fuzz {
namespace {

namespace schema = onnx::schema;
using onnx::Message;
using Random = std::minstd_rand;
using Edit = std::function<void(std::string&)>;

/// Removes every occurrence of the field.
void clear_field(std::string& message, Message::Field field) {
  std::string kept;
  for (protozero::pbf_reader reader(message); reader;) {
    const char* const start = reader.data().data();
    reader.next();
    const bool is_kept = reader.tag() != field;  // Without NDEBUG, skip() forgets the tag.
    reader.skip();
    if (is_kept) kept.append(start, reader.data().data());
  }
  message = std::move(kept);
}

// The last of a single field counts, but the earlier ones would make the inputs grow.
void set_bytes(std::string& message, Message::Field field, const std::string& bytes) {
  clear_field(message, field);
  protozero::pbf_writer(message).add_string(field, bytes);
}

void set_integers(std::string& message, Message::Field field, std::span<const Index> integers) {
  clear_field(message, field);
  for (const Index integer : integers) protozero::pbf_writer(message).add_int64(field, integer);
}

void set_integer(std::string& message, Message::Field field, Index integer) {
  set_integers(message, field, {&integer, 1});
}

void edit_field(std::string& message, Message::Field field, const Edit& edit) {
  std::string content = Message(message).text(field);
  edit(content);
  set_bytes(message, field, content);
}

/// Adds an item if there are none, and now and then if there are.
template <class List>
auto& any_of(List& list, Random& random) {
  if (list.empty() || random() % 16 == 0) return list.emplace_back();
  return list[random() % list.size()];
}

void edit_any(std::string& message, Message::Field field, Random& random, const Edit& edit) {
  std::vector<std::string> items = Message(message).texts(field);
  edit(any_of(items, random));
  clear_field(message, field);
  for (const std::string& item : items) protozero::pbf_writer(message).add_string(field, item);
}

void mutate_tensor(std::string& tensor, Random& random) {
  using namespace schema::tensor;
  auto shape = Message(tensor).integers(kDims);
  if (random() % 2 == 0) {
    shape.resize(random() % 2 == 0 ? shape.size() : random() % 5, 1);
    if (!shape.empty()) shape[random() % shape.size()] = static_cast<Index>(random() % 5);
    set_integers(tensor, kDims, shape);
  }
  double count = 1;
  for (const Index size : shape) count *= static_cast<double>(size);
  auto type = static_cast<onnx::DataType>(Message(tensor).integer(kDataType).value_or(0));
  if (type != onnx::DataType::Int64) type = onnx::DataType::Float;
  if (random() % 16 == 0) type = static_cast<onnx::DataType>(random() % 28);
  set_integer(tensor, kDataType, static_cast<Index>(type));
  const Index bits = onnx::bits_of(type);
  edit_field(tensor, kRawData, [&](std::string& data) {
    data.resize(count >= 0 && count < 512 ? ceil_div(static_cast<Index>(count) * bits, 8) : 0);
    if (data.empty()) return;
    const std::size_t width = ceil_div(bits, 8);
    const Index pattern = type == onnx::DataType::Float ? std::bit_cast<std::uint32_t>(awkward_float(random))
                                                        : awkward_integer(random);
    std::memcpy(&data[random() % (data.size() / width) * width], &pattern, width);
  });
}

void mutate_attribute(std::string& attribute, Random& random) {
  using namespace schema::attribute;
  constexpr const char* kNames[] = {"axis",   "axes",       "blocksize", "ceil_mode",      "dilations",
                                    "group",  "inverse",    "k",         "keepdims",       "kernel_shape",
                                    "layout", "num_groups", "onesided",  "output_padding", "output_shape",
                                    "pads",   "perm",       "size",      "strides",        "to"};
  if (attribute.empty()) {
    set_bytes(attribute, kName, kNames[random() % std::size(kNames)]);
    set_integer(attribute, kType, static_cast<Index>(Type::Ints));
  }
  switch (static_cast<Type>(Message(attribute).integer(kType).value_or(0))) {
    case Type::Int: return set_integer(attribute, kI, awkward_integer(random));
    case Type::Float:
      clear_field(attribute, kF);
      return protozero::pbf_writer(attribute).add_float(kF, awkward_float(random));
    case Type::Tensor:
      return edit_field(attribute, kT, [&](std::string& tensor) { mutate_tensor(tensor, random); });
    default: {
      auto integers = Message(attribute).integers(kInts);
      any_of(integers, random) = awkward_integer(random);
      set_integers(attribute, kInts, integers);
    }
  }
}

void mutate_input(std::string& input, Random& random) {
  const Edit dimension = [&](std::string& bytes) {
    set_integer(bytes, schema::dimension::kValue, awkward_integer(random));
  };
  const Edit shape = [&](std::string& bytes) { edit_any(bytes, schema::shape::kDim, random, dimension); };
  const Edit tensor = [&](std::string& bytes) { edit_field(bytes, schema::tensor_type::kShape, shape); };
  edit_field(input, schema::value_info::kType,
             [&](std::string& type) { edit_field(type, schema::type::kTensorType, tensor); });
}

std::string any_value(const Message& graph, Random& random) {
  std::vector<std::string> names{""};
  graph.for_each(schema::graph::kInput,
                 [&](const Message& input) { names.push_back(input.text(schema::value_info::kName)); });
  graph.for_each(schema::graph::kInitializer,
                 [&](const Message& tensor) { names.push_back(tensor.text(schema::tensor::kName)); });
  graph.for_each(schema::graph::kNode, [&](const Message& node) {
    for (const std::string& output : node.texts(schema::node::kOutput)) names.push_back(output);
  });
  return names[random() % names.size()];
}

void mutate_node(std::string& node, const std::string& value, Random& random) {
  const onnx::OperatorTable& table = onnx::operator_table();
  switch (random() % 5) {
    case 0:
    case 1:
      return set_bytes(node, schema::node::kOpType,
                       std::next(table.begin(), static_cast<Index>(random() % table.size()))->first);
    case 2: return edit_any(node, schema::node::kInput, random, [&](std::string& input) { input = value; });
    default:
      edit_any(node, schema::node::kAttribute, random,
               [&](std::string& attribute) { mutate_attribute(attribute, random); });
  }
}

void mutate_graph(std::string& graph, Random& random) {
  using namespace schema::graph;
  const std::string value = any_value(Message(graph), random);
  const auto edit = [&](Message::Field field, const Edit& how) { edit_any(graph, field, random, how); };
  const auto choice = random() % 10;
  if (choice < 5) return edit(kNode, [&](std::string& node) { mutate_node(node, value, random); });
  if (choice == 5)
    return edit(kOutput, [&](std::string& output) { set_bytes(output, schema::value_info::kName, value); });
  if (choice == 6) return edit(kInput, [&](std::string& input) { mutate_input(input, random); });
  edit(kInitializer, [&](std::string& tensor) { mutate_tensor(tensor, random); });
}

}  // namespace

void mutate_model(std::string& bytes, Random& random) try {
  edit_field(bytes, schema::model::kGraph, [&](std::string& graph) { mutate_graph(graph, random); });
} catch (const Error&) {
  // Damaged bytes are left to libFuzzer's own changes.
} catch (const protozero::exception&) {
  // Likewise.
}

}  // namespace pl::fuzz
