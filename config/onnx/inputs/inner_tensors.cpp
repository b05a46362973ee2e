#include "config/onnx/inputs/inner_tensors.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/onnx/importer.h"
#include "config/onnx/inputs/roles.h"
#include "engine/limits.h"

namespace pl::onnx {
namespace {

const Dimension kTimeDimension{.name = "time"};

Index count_symbolic(const std::vector<Dimension>& shape) {
  return std::count_if(shape.begin(), shape.end(), [](const Dimension& axis) { return !axis.size; });
}

/// What one import on a window showed.
struct Measurement {
  std::map<std::string, InputData> tensors;
  std::string refusal;
};

/// Each symbolic axis that may be time is as long as the window, and the others are 1.
Measurement measure_on_window(const ModelData& model, const Weights& weights,
                              std::span<const InputRole> roles, const std::vector<std::string>& tensors,
                              Frames window) {
  Measurement result;
  const std::set<std::string> wanted(tensors.begin(), tensors.end());
  const auto note = [&](const NodeData& node, NamedValues& values, const Error* /*refusal*/) {
    for (const std::string& name : node.outputs) {
      if (!wanted.contains(name) || !values.contains(name) || !is_plain(values.at(name))) continue;
      const Value& value = values.at(name);
      InputData& tensor = result.tensors[name] = {name, value.element, std::vector<Dimension>()};
      for (const Index size : value.shape) tensor.shape->push_back({size});
    }
  };
  try {
    Graph graph;
    Builder builder(graph, DType::Float32, "", {}, Quantize::None);
    NamedValues inputs;
    for (const auto& [input, is_fed, frame, kind, axes] : roles) {
      Shape shape = sizes_of(*input);
      for (const Index axis : axes) {
        if (kind != InputRole::Kind::Side) shape[axis] = dimensions_of(*input)[axis].size.value_or(window);
      }
      const NodeId node = graph.add_input(input->name, {shape, builder.storage(input->element)});
      inputs[input->name] = builder.wrap(node, input->element, shape);
    }
    import_graph(builder, model, weights, std::move(inputs), tensors, note);
  } catch (const Error& error) {
    result.refusal = error.what();
  }
  return result;
}

}  // namespace

void InnerTensors::find_shapes(const std::vector<std::string>& tensors) {
  if (!stated_) stated_ = read_stated_tensors(bytes_);
  std::vector<std::string> unknown;
  for (const std::string& tensor : tensors) {
    if (!found_.contains(tensor) && !(found_[tensor] = declared(tensor, /*must_be_sure=*/true)))
      unknown.push_back(tensor);
  }
  if (!unknown.empty()) measure(unknown);
  for (const std::string& tensor : unknown) {
    if (!found_[tensor]) found_[tensor] = declared(tensor, /*must_be_sure=*/false);
  }
}

bool InnerTensors::needs_measuring(const std::string& tensor) {
  if (!stated_) stated_ = read_stated_tensors(bytes_);
  return !found_.contains(tensor) && !declared(tensor, /*must_be_sure=*/true);
}

const InputData* InnerTensors::as_input(const std::string& tensor) const {
  const std::optional<InputData>& found = found_.at(tensor);
  return found ? &*found : nullptr;
}

std::optional<InputData> InnerTensors::declared(const std::string& tensor, bool must_be_sure) const {
  const Expectation* expected = expected_.of(tensor);
  const auto stated = stated_->find(tensor);
  InputData input = stated != stated_->end()
                        ? stated->second
                        : InputData{tensor, expected ? expected->element : Element::Float};
  if (expected != nullptr && (expected->is_sure || !must_be_sure)) {
    if (!input.shape) input.shape.emplace(expected->axes.size());
    for (std::size_t i = 0; input.shape->size() == expected->axes.size() && i < expected->axes.size(); ++i) {
      Dimension& axis = (*input.shape)[i];
      if (!axis.size) axis.size = expected->axes[i].size;
    }
  }
  if (!input.shape) return std::nullopt;
  std::vector<Dimension>& shape = *input.shape;
  // A leading axis may be a batch or time. It is measured, unless its name or the layers that read it tell.
  const bool leads = !shape.empty() && !shape[0].size && !is_named_like_time(shape[0]) &&
                     !(expected && expected->is_sure && expected->time() == 0);
  const bool is_batch =
      leads && count_symbolic(shape) > 1 &&
      (mentions(shape[0].name, {"batch"}) || (expected && expected->is_sure && expected->time()));
  if (leads && !is_batch && must_be_sure) return std::nullopt;
  if (leads) shape[0].size = 1;
  if (count_symbolic(shape) > 1 || (stated == stated_->end() && !expected->time())) return std::nullopt;
  std::replace_if(
      shape.begin(), shape.end(), [](const Dimension& axis) { return !axis.size; }, kTimeDimension);
  return input;
}

void InnerTensors::measure(std::vector<std::string> tensors) {
  const std::set<std::string> needed = inputs_needed(model_.graph, tensors);
  std::vector<InputRole> roles;
  for (const InputData& input : model_.graph.inputs) {
    if (input.shape && needed.contains(input.name)) roles.push_back({&input});
  }
  find_roles(roles, {.expected = expected_});
  const bool takes_any_length = std::any_of(roles.begin(), roles.end(), [](const InputRole& role) {
    return role.kind == InputRole::Kind::Signal || role.kind == InputRole::Kind::Ambiguous;
  });
  Measurement shorter;
  for (const Frames window : kTrialWindows) {
    Measurement longer = measure_on_window(model_, weights_, roles, tensors, window);
    for (auto [name, tensor] : longer.tensors) {
      const auto before = shorter.tensors.find(name);
      if (takes_any_length) {
        if (before == shorter.tensors.end() || before->second.shape->size() != tensor.shape->size()) continue;
        for (std::size_t i = 0; i < tensor.shape->size(); ++i) {
          if ((*tensor.shape)[i].size != (*before->second.shape)[i].size) (*tensor.shape)[i] = kTimeDimension;
        }
      }
      found_[name] = tensor;
    }
    std::erase_if(tensors, [&](const std::string& name) { return found_[name].has_value(); });
    const bool is_stuck = !longer.refusal.empty() && longer.refusal == shorter.refusal;
    if (tensors.empty() || !takes_any_length || is_stuck) return;
    shorter = std::move(longer);
  }
}

ModelData InnerTensors::begin_at(const std::vector<std::string>& tensors) {
  const std::vector<InputData>& own = model_.graph.inputs;
  std::vector<std::string> inner;
  for (const std::string& tensor : tensors) {
    check_tensor_name(model_.graph, tensor, "tensor");
    const bool is_input =
        std::any_of(own.begin(), own.end(), [&](auto& input) { return input.name == tensor; });
    if (!is_input && std::count(inner.begin(), inner.end(), tensor) == 0) inner.push_back(tensor);
  }
  find_shapes(inner);
  spend_work(static_cast<double>(8 * model_.graph.nodes.size()) * cost::kObject);
  ModelData model = model_;
  model.graph.inputs.clear();
  for (const std::string& tensor : inner) {
    if (as_input(tensor) == nullptr) {
      throw Error(fmt::format("the shape of '{}' is not stated, and no layer near it shows it", tensor),
                  "begin at the input of a layer, or state the shape in the model's value_info");
    }
    model.graph.inputs.push_back(*as_input(tensor));
    for (NodeData& node : model.graph.nodes)
      std::replace(node.outputs.begin(), node.outputs.end(), tensor, std::string());
  }
  model.graph.inputs.insert(model.graph.inputs.end(), own.begin(), own.end());
  return model;
}

void check_tensor_name(const GraphData& graph, const std::string& name, std::string_view kind) {
  spend_work(static_cast<double>(graph.nodes.size()) * cost::kObject);
  std::set<std::string> all;
  for (const InputData& input : graph.inputs) all.insert(input.name);
  for (const NodeData& node : graph.nodes) all.insert(node.outputs.begin(), node.outputs.end());
  for (const std::string& output : graph.outputs) all.erase(output);
  all.erase("");
  // Of names that are equally near, an output's is the likeliest to be meant.
  std::vector<std::string> names = graph.outputs;
  names.insert(names.end(), all.begin(), all.end());
  if (std::count(names.begin(), names.end(), name) > 0) return;
  // `inspect` and model viewers show the names of nodes.
  for (const NodeData& node : graph.nodes) {
    if (node.name != name || node.outputs.empty() || node.outputs[0].empty()) continue;
    throw Error(fmt::format("'{}' is a node, not a tensor", name),
                fmt::format("name its result, '{}'", node.outputs[0]));
  }
  throw Error(fmt::format("the model has no {} '{}'", kind, name), suggest(name, names));
}

}  // namespace pl::onnx
