#include "config/json/tensor_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/json/trainable_attributes.h"
#include "config/tensors/tensor_file.h"
#include "ops/math/cast.h"
#include "ops/shape/rearrange.h"
#include "ops/time/parameter.h"

namespace pl {
namespace {

/// The numbers of an inline tensor, some of which may be parameters.
class InlineTensor {
 public:
  InlineTensor(const Json& value, const std::vector<GraphParameter>& parameters) : parameters_(parameters) {
    for (const Json* level = &value; level->is_array(); level = &level->front()) {
      if (level->empty()) throw wrong_value(value, "at least one number");
      shape_.push_back(std::ssize(*level));
    }
    read(value, shape_);
  }

  Tensor first_value() const { return {shape_, elements_}; }
  bool is_live() const { return !live_.empty(); }

  NodeId add_live_node(const NodeRequest& request) const {
    std::vector<NodeId> operands{request.graph.add_constant(request.name + "/value", first_value())};
    Tensor sources = positions(shape_);
    for (const auto& [position, parameter] : live_) {
      sources.set(position, static_cast<double>(std::ssize(elements_) + std::ssize(operands) - 1));
      operands.push_back(
          request.graph.add("$" + parameters_[parameter].name, std::make_shared<Parameter>(parameter), {}));
    }
    const NodeId node = request.add(make_remap(sources), operands);
    return request.dtype == DType::Float64 ? node : request.add(make_cast(request.graph[node].type), {node});
  }

 private:
  void read(const Json& value, std::span<const Index> shape) {
    if (shape.empty() && is_parameter(value)) return read_parameter(as_text(value).substr(1));
    if (shape.empty()) return elements_.push_back(value.is_boolean() ? value.get<bool>() : as_number(value));
    if (!value.is_array() || std::ssize(value) != shape.front()) {
      throw wrong_value(
          value, fmt::format("a list of {} like the first at its depth, so that the array is rectangular",
                             shape.front()));
    }
    for (const Json& item : value) read(item, shape.subspan(1));
  }

  void read_parameter(const std::string& name) {
    const Index parameter = find_parameter(parameters_, name);
    live_[std::ssize(elements_)] = parameter;
    elements_.push_back(parameters_[parameter].value);
  }

  const std::vector<GraphParameter>& parameters_;
  Shape shape_;
  std::vector<double> elements_;
  /// The parameter at each position that has one.
  std::map<Index, Index> live_;
};

}  // namespace

const std::filesystem::path& TensorSources::folder_of(const std::string& key) const {
  const auto found =
      argument_folders.find(argument_folders.contains(key) ? key : key.substr(0, key.find('.')));
  return found == argument_folders.end() ? folder : found->second;
}

Error cannot_be_live() {
  return {
      "a live parameter cannot stand here",
      R"(write a number, or declare the name under "arguments"; `pulseline ops OP` shows what may be live)"};
}

bool is_parameter(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().starts_with('$');
}

Tensor read_tensor(const Json& value, const TensorSources& sources, const Attribute& attribute,
                   const std::string& key, NodeRequest& request) {
  if (value.is_string() && !is_parameter(value)) {
    const std::string reference = as_text(value);
    const std::map<std::string, Tensor>& given = sources.options.tensors;
    if (const auto found = given.find(reference); found != given.end()) return found->second;
    const TensorFile file = read_tensor_file(reference, sources.folder_of(key), sources.files);
    if (file.rate) request.attributes[key + ".rate"] = *file.rate;
    return file.tensor;
  }
  if (value.is_object() && is_trainable(attribute)) return initialise_tensor(value, key, request);
  if (value.is_object() || value.is_null()) {
    throw wrong_value(
        value, "a number, nested lists, 'file.npy', 'file.txt', 'file.safetensors#key' or an audio file");
  }
  const InlineTensor tensor(value, request.graph.parameters());
  if (tensor.is_live() && !attribute.may_be_live) throw cannot_be_live();
  if (tensor.is_live()) request.live[key] = tensor.add_live_node(request);
  return tensor.first_value();
}

}  // namespace pl
