#include "fuzz/mutate.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>

#include "config/onnx/operator.h"

namespace pl::fuzz {
namespace {

using Random = std::minstd_rand;

/// Small, or beside a power of two.
Index awkward_integer(Random& random) {
  constexpr int kPowers[] = {4, 8, 12, 16, 24, 30, 31, 32, 47, 48, 53, 62, 63};
  if (random() % 3 != 0) return static_cast<Index>(random() % 12) - 3;
  const std::uint64_t size = (std::uint64_t{1} << kPowers[random() % std::size(kPowers)]) - random() % 2;
  return static_cast<Index>(random() % 4 == 0 ? -size : size);
}

float awkward_float(Random& random) {
  constexpr float kValues[] = {0.5F, 1.5F, 0.999F, 1e-7F, 1e-38F, 3e38F, -3e38F, INFINITY, NAN};
  return random() % 2 == 0 ? kValues[random() % std::size(kValues)]
                           : static_cast<float>(awkward_integer(random));
}

/// Adds an item if there are none, and now and then if there are.
template <class List>
auto& any_of(List* list, Random& random) {
  if (list->empty() || random() % 16 == 0) return *list->Add();
  return *list->Mutable(static_cast<int>(random() % list->size()));
}

void mutate_tensor(::onnx::TensorProto& tensor, Random& random) {
  Shape shape(tensor.dims().begin(), tensor.dims().end());
  if (random() % 2 == 0) {
    shape.resize(random() % 2 == 0 ? shape.size() : random() % 5, 1);
    if (!shape.empty()) shape[random() % shape.size()] = static_cast<Index>(random() % 5);
    tensor.mutable_dims()->Assign(shape.begin(), shape.end());
  }
  double count = 1;
  for (const Index size : shape) count *= static_cast<double>(size);
  const bool is_integer = tensor.data_type() == ::onnx::TensorProto::INT64;
  if (!is_integer) tensor.set_data_type(::onnx::TensorProto::FLOAT);
  const std::size_t width = is_integer ? 8 : 4;
  std::string& data = *tensor.mutable_raw_data();
  data.resize(count >= 0 && count < 512 ? static_cast<std::size_t>(count) * width : 0);
  if (data.empty()) return;
  const Index integer = awkward_integer(random);
  const float number = awkward_float(random);
  std::memcpy(&data[random() % (data.size() / width) * width],
              is_integer ? static_cast<const void*>(&integer) : &number, width);
}

void mutate_attribute(::onnx::AttributeProto& attribute, Random& random) {
  constexpr const char* kNames[] = {"axis",   "axes",       "blocksize", "ceil_mode",      "dilations",
                                    "group",  "inverse",    "k",         "keepdims",       "kernel_shape",
                                    "layout", "num_groups", "onesided",  "output_padding", "output_shape",
                                    "pads",   "perm",       "size",      "strides",        "to"};
  if (attribute.name().empty()) {
    attribute.set_name(kNames[random() % std::size(kNames)]);
    attribute.set_type(::onnx::AttributeProto::INTS);
  }
  switch (attribute.type()) {
    case ::onnx::AttributeProto::INT: return attribute.set_i(awkward_integer(random));
    case ::onnx::AttributeProto::FLOAT: return attribute.set_f(awkward_float(random));
    case ::onnx::AttributeProto::TENSOR: return mutate_tensor(*attribute.mutable_t(), random);
    default: any_of(attribute.mutable_ints(), random) = awkward_integer(random);
  }
}

std::string any_value(const ::onnx::GraphProto& graph, Random& random) {
  std::vector<std::string> names{""};
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& node : graph.node()) names.insert(names.end(), node.output().begin(), node.output().end());
  return names[random() % names.size()];
}

}  // namespace

void mutate_number(std::string& text, Random& random) {
  constexpr std::string_view kDigits = "0123456789.-";
  constexpr const char* kFractions[] = {"0.5", "0.999999", "1e-9", "1e-300", "1e18", "1e300", "-1e300"};
  const std::size_t digit = text.find_first_of(kDigits.substr(0, 10), random() % (text.size() + 1));
  if (digit == std::string::npos) return;
  const std::size_t begin = text.find_last_not_of(kDigits, digit) + 1;
  text.replace(begin, text.find_first_not_of(kDigits, digit) - begin,
               random() % 5 == 0 ? kFractions[random() % std::size(kFractions)]
                                 : std::to_string(awkward_integer(random)));
}

void mutate_model(std::string& bytes, Random& random) {
  ::onnx::ModelProto model;
  if (!model.ParseFromString(bytes)) return;
  ::onnx::GraphProto& graph = *model.mutable_graph();
  ::onnx::NodeProto& node = any_of(graph.mutable_node(), random);
  const onnx::OperatorTable& table = onnx::operator_table();
  switch (random() % 10) {
    case 0:
    case 1:
      node.set_op_type(std::next(table.begin(), static_cast<Index>(random() % table.size()))->first);
      break;
    case 2: any_of(node.mutable_input(), random) = any_value(graph, random); break;
    case 3: any_of(graph.mutable_output(), random).set_name(any_value(graph, random)); break;
    case 4:
    case 5: mutate_attribute(any_of(node.mutable_attribute(), random), random); break;
    case 6: {
      auto* type = any_of(graph.mutable_input(), random).mutable_type()->mutable_tensor_type();
      any_of(type->mutable_shape()->mutable_dim(), random).set_dim_value(awkward_integer(random));
      break;
    }
    default: mutate_tensor(any_of(graph.mutable_initializer(), random), random);
  }
  bytes = model.SerializeAsString();
}

}  // namespace pl::fuzz
