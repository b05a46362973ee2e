#include "config/onnx/model_file.h"

#include <fmt/format.h>

#include <array>

#include "config/onnx/node_order.h"
#include "config/onnx/schema.h"
#include "config/tensors/element_type.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl::onnx {
namespace {

/// Empty for the standard ops, which have two spellings.
std::string domain_of(const Message& message, Message::Field field) {
  const std::string domain = message.text(field);
  return domain == "ai.onnx" ? "" : domain;
}

std::vector<double> read_floats(const Message& attribute, Message::Field field) {
  CountedVector<double> numbers;
  attribute.for_each_run(field, sizeof(float), [&](std::string_view run) {
    const std::size_t before = numbers.size();
    numbers.resize(before + run.size() / sizeof(float));
    decode_elements({}, run.data(), std::ssize(run) / Index{sizeof(float)}, DType::Float64,
                    numbers.data() + before);
  });
  return {numbers.begin(), numbers.end()};
}

/// The inputs of a subgraph need not state their types, since its node gives them.
InputData read_input(const Message& info, std::string name, bool needs_type) {
  const auto stated = info.message(schema::value_info::kType).bytes(schema::type::kTensorType);
  if (!stated && needs_type) throw Error("it is not a tensor", "export the model with tensors as inputs");
  const Message type(stated.value_or(""));
  const Index element = type.integer(schema::tensor_type::kElemType).value_or(0);
  InputData input{std::move(name), element == 0 && !needs_type ? Element::Float : element_of(element)};
  const auto shape = type.bytes(schema::tensor_type::kShape);
  if (!shape) return input;
  input.shape.emplace();
  Message(*shape).for_each(schema::shape::kDim, [&](const Message& dimension) {
    const Index size = dimension.integer(schema::dimension::kValue).value_or(-1);
    input.shape->push_back(
        {size >= 0 ? std::optional(size) : std::nullopt, dimension.text(schema::dimension::kParam)});
  });
  return input;
}

/// Spends for a copy of an attribute. Tensors and graphs are shared.
void spend_on_copy(const AttributeData& attribute) {
  spend_memory(128);
  if (const auto* integers = std::get_if<Shape>(&attribute)) spend_on_table(std::ssize(*integers), 8);
  if (const auto* numbers = std::get_if<std::vector<double>>(&attribute))
    spend_on_table(std::ssize(*numbers), 8);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute)) {
    for (const std::string& text : *texts)
      spend_memory(static_cast<double>(sizeof(std::string) + text.size()));
  }
}

/// One use of a function of the model's: what its names and attributes stand for there.
struct Invocation {
  const NodeData* caller = nullptr;
  std::map<std::string, std::string> names;

  std::string rename(const std::string& name) const {
    if (caller == nullptr || name.empty()) return name;
    std::string renamed = names.contains(name) ? names.at(name) : caller->name + "/" + name;
    spend_memory(static_cast<double>(sizeof(std::string) + renamed.size()));
    spend_work(cost::kObject);
    return renamed;
  }
};

class Reader {
 public:
  Reader(const Message& model, std::filesystem::path path, const ReadFile& read_file)
      : tensors_(std::move(path), read_file) {
    model.for_each(schema::model::kFunctions, [&](const Message& function) {
      using namespace schema::function;
      functions_[{domain_of(function, kDomain), function.text(kName), function.text(kOverload)}] = function;
    });
  }

  GraphData read_graph(const Message& message, const Invocation& scope = {}) {
    GraphData graph;
    message.for_each(schema::graph::kInitializer, [&](const Message& tensor) {
      const std::string name = tensor.text(schema::tensor::kName);
      graph.initialisers.insert_or_assign(
          scope.rename(name),
          at_place(fmt::format("weights '{}'", name), [&] { return tensors_.read(tensor); }));
    });
    message.for_each(schema::graph::kInput, [&](const Message& input) {
      const std::string name = scope.rename(input.text(schema::value_info::kName));
      if (graph.initialisers.contains(name)) return;
      graph.inputs.push_back(
          at_place(fmt::format("input '{}'", name), [&] { return read_input(input, name, depth_ == 0); }));
    });
    message.for_each(schema::graph::kNode, [&](const Message& node) { add_node(node, scope, graph.nodes); });
    message.for_each(schema::graph::kOutput, [&](const Message& output) {
      graph.outputs.push_back(scope.rename(output.text(schema::value_info::kName)));
    });
    sort_nodes(graph);
    return graph;
  }

 private:
  /// A domain, a name and an overload.
  using FunctionId = std::array<std::string, 3>;

  /// Nothing for a kind that no supported op has.
  std::optional<AttributeData> read_attribute(const Message& attribute, const Invocation& scope) {
    using namespace schema::attribute;
    switch (static_cast<Type>(attribute.integer(kType).value_or(0))) {
      case Type::Int: return Shape{attribute.integer(kI).value_or(0)};
      case Type::Ints: {
        const CountedVector<std::int64_t> integers = attribute.integers(kInts);
        return Shape(integers.begin(), integers.end());
      }
      case Type::Float: {
        const std::vector<double> given = read_floats(attribute, kF);
        return std::vector<double>{given.empty() ? 0 : given.back()};
      }
      case Type::Floats: return read_floats(attribute, kFloats);
      case Type::String: return std::vector<std::string>{attribute.text(kS)};
      case Type::Strings: return attribute.texts(kStrings);
      case Type::Tensor: return tensors_.read(attribute.message(kT));
      case Type::Graph: {
        descend();
        const auto graph = std::make_shared<GraphData>(read_graph(attribute.message(kG), scope));
        --depth_;
        return graph;
      }
      default: return std::nullopt;
    }
  }

  void descend() { check_limit(Limit::Nesting, ++depth_, "a function or branch within others"); }

  void count_node() { check_limit(Limit::Nodes, ++nodes_, "the model, with its functions written out,"); }

  /// A function may use a graph that it is given many times, and each use will be imported.
  void count_nodes_again(const AttributeData& attribute) {
    const auto* graph = std::get_if<std::shared_ptr<GraphData>>(&attribute);
    if (graph == nullptr) return;
    descend();
    spend_work(static_cast<double>((*graph)->initialisers.size() + (*graph)->outputs.size()) * cost::kObject);
    for (const NodeData& node : (*graph)->nodes) {
      count_node();
      spend_work(static_cast<double>(node.inputs.size() + node.outputs.size() + node.attributes.size()) *
                 cost::kObject);
      for (const auto& inner : node.attributes) count_nodes_again(inner.second);
    }
    --depth_;
  }

  /// Gives `node` an attribute, unless it has one of that name.
  void add_attribute(const Message& attribute, const Invocation& scope, NodeData& node) {
    const std::string name = attribute.text(schema::attribute::kName);
    if (node.attributes.contains(name)) return;
    const std::string reference = attribute.text(schema::attribute::kRefAttrName);
    if (scope.caller != nullptr && !reference.empty()) {
      const auto given = scope.caller->attributes.find(reference);
      if (given == scope.caller->attributes.end()) return;
      spend_on_copy(given->second);
      count_nodes_again(given->second);
      node.attributes.emplace(name, given->second);
    } else if (auto value = at_place(fmt::format("node '{}'", node.name),
                                     [&] { return read_attribute(attribute, scope); })) {
      spend_on_copy(*value);
      node.attributes.emplace(name, *std::move(value));
    }
    spend_work(static_cast<double>(node.name.size()) * cost::kByte);
  }

  void add_node(const Message& message, const Invocation& scope, std::vector<NodeData>& nodes) {
    using namespace schema::node;
    count_node();
    const FunctionId id{domain_of(message, kDomain), message.text(kOpType), message.text(kOverload)};
    const std::string& domain = id[0];
    const std::string& type = id[1];
    const std::string name = message.text(kName);
    NodeData node{scope.rename(name.empty() ? fmt::format("{}#{}", type, ++unnamed_) : name),
                  domain.empty() ? type : domain + "." + type};
    for (const std::string& input : message.texts(kInput)) node.inputs.push_back(scope.rename(input));
    for (const std::string& output : message.texts(kOutput)) node.outputs.push_back(scope.rename(output));
    message.for_each(kAttribute, [&](const Message& attribute) { add_attribute(attribute, scope, node); });
    const auto function = functions_.find(id);
    if (function == functions_.end()) return nodes.push_back(std::move(node));
    write_out(function->second, std::move(node), nodes);
  }

  void write_out(const Message& function, NodeData caller, std::vector<NodeData>& nodes) {
    using namespace schema::function;
    if (!calling_.insert(&function).second)
      throw Error(fmt::format("the function '{}' calls itself", function.text(kName)), kExportAgain);
    descend();
    // The function's own values are named after the call, and nodes' names need not differ.
    while (!callers_.insert(caller.name).second) caller.name += fmt::format("#{}", ++unnamed_);
    Invocation scope{&caller};
    const std::vector<std::string> inputs = function.texts(kInput);
    const std::vector<std::string> outputs = function.texts(kOutput);
    const auto bind = [&](const std::string& formal, const std::string& actual) {
      spend_work(cost::kObject);
      spend_memory(static_cast<double>(actual.size()));
      scope.names[formal] = actual;
    };
    for (std::size_t i = 0; i < inputs.size(); ++i)
      bind(inputs[i], i < caller.inputs.size() ? caller.inputs[i] : "");
    for (std::size_t i = 0; i < std::min(outputs.size(), caller.outputs.size()); ++i) {
      if (!caller.outputs[i].empty()) bind(outputs[i], caller.outputs[i]);
    }
    function.for_each(kAttributeProto,
                      [&](const Message& fallback) { add_attribute(fallback, scope, caller); });
    function.for_each(kNode, [&](const Message& node) { add_node(node, scope, nodes); });
    --depth_;
    calling_.erase(&function);
  }

  TensorReader tensors_;
  std::map<FunctionId, Message> functions_;
  std::set<const Message*> calling_;
  std::set<std::string> callers_;
  int depth_ = 0;
  int nodes_ = 0;
  int unnamed_ = 0;
};

}  // namespace

ModelData read_model(const std::filesystem::path& path, const ReadFile& read_file) {
  const std::string_view bytes = read_file(path.string());
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("this is a Git LFS pointer, not the model", "run `git lfs pull`");
  const Message model(bytes);
  int graphs = 0;
  model.for_each(schema::model::kGraph, [&](const Message& /*graph*/) { ++graphs; });
  const Message graph = model.message(schema::model::kGraph);
  if (graphs != 1 || !graph.bytes(schema::graph::kOutput))
    throw Error("this is not an ONNX model, or it is truncated", kExportAgain);
  std::optional<Index> opset;
  model.for_each(schema::model::kOpsetImport, [&](const Message& entry) {
    if (!opset && domain_of(entry, schema::opset::kDomain).empty())
      opset = entry.integer(schema::opset::kVersion).value_or(0);
  });
  if (!opset) throw Error("the model states no opset, so it may be truncated", kExportAgain);
  return {Reader(model, path, read_file).read_graph(graph), *opset};
}

std::map<std::string, InputData> read_stated_tensors(std::string_view bytes) {
  std::map<std::string, InputData> tensors;
  const Message graph = Message(bytes).message(schema::model::kGraph);
  for (const Message::Field field : {schema::graph::kValueInfo, schema::graph::kOutput}) {
    graph.for_each(field, [&](const Message& info) {
      spend_work(4 * cost::kObject);
      try {
        const InputData tensor = read_input(info, info.text(schema::value_info::kName), /*needs_type=*/false);
        if (tensor.shape) tensors.emplace(tensor.name, tensor);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no stream could begin at one of such a type.
      }
    });
  }
  return tensors;
}

}  // namespace pl::onnx
