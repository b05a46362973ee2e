#include "config/onnx/model_file.h"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <charconv>
#include <set>

#include "config/file_contents.h"
#include "config/onnx/wire_size.h"
#include "config/tensors/element_type.h"
#include "config/tensors/half.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::NodeProto;
using ::onnx::TensorProto;

constexpr std::string_view kExportAgain = "export or copy the model again";

ElementType stored_type(Index onnx_type) {
  using Kind = ElementType::Kind;
  switch (onnx_type) {
    case TensorProto::FLOAT: return {Kind::Float, 4};
    case TensorProto::DOUBLE: return {Kind::Float, 8};
    case TensorProto::FLOAT16: return {Kind::Float, 2};
    case TensorProto::BFLOAT16: return {Kind::BrainFloat, 2};
    case TensorProto::INT8: return {Kind::Signed, 1};
    case TensorProto::INT16: return {Kind::Signed, 2};
    case TensorProto::INT32: return {Kind::Signed, 4};
    case TensorProto::INT64: return {Kind::Signed, 8};
    case TensorProto::BOOL:
    case TensorProto::UINT8: return {Kind::Unsigned, 1};
    case TensorProto::UINT16: return {Kind::Unsigned, 2};
    case TensorProto::UINT32: return {Kind::Unsigned, 4};
    case TensorProto::UINT64: return {Kind::Unsigned, 8};
    default:
      throw Error(fmt::format("ONNX's element type {} is not supported", onnx_type),
                  "export the model with floats of 16 bits or more, integers and booleans");
  }
}

/// The numbers of a tensor that keeps them in a typed field.
std::vector<double> listed_values(const TensorProto& proto) {
  const auto all = [](const auto& field) { return std::vector<double>(field.begin(), field.end()); };
  switch (proto.data_type()) {
    case TensorProto::FLOAT: return all(proto.float_data());
    case TensorProto::DOUBLE: return all(proto.double_data());
    case TensorProto::INT64: return all(proto.int64_data());
    case TensorProto::UINT32:
    case TensorProto::UINT64: return all(proto.uint64_data());
    case TensorProto::FLOAT16:
    case TensorProto::BFLOAT16: {
      const auto decode = proto.data_type() == TensorProto::FLOAT16 ? half_to_float : bfloat16_to_float;
      std::vector<double> values;
      for (const auto bits : proto.int32_data()) values.push_back(decode(static_cast<std::uint16_t>(bits)));
      return values;
    }
    default: return all(proto.int32_data());
  }
}

bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::size_t read_byte_count(const ::onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  Index count = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (fault == std::errc{} && end == text.data() + text.size() && count >= 0) return count;
  throw Error(fmt::format("the {} of its external data is '{}'", entry.key(), text), kExportAgain);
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
    throw Error(fmt::format("its external file {:?} is outside the model's folder", location),
                "save the model with its weights beside it");
  }
  return path;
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
    spend_work(16);
    return renamed;
  }
};

class Reader {
 public:
  Reader(const ::onnx::ModelProto& model, std::filesystem::path path, const ReadFile& read_file)
      : path_(std::move(path)), read_file_(read_file) {
    for (const auto& function : model.functions())
      functions_[function.domain() + "." + function.name()] = &function;
  }

  GraphData read_graph(const ::onnx::GraphProto& proto, const Invocation& scope = {}) {
    GraphData graph;
    for (const TensorProto& tensor : proto.initializer()) {
      graph.initialisers[scope.rename(tensor.name())] =
          at_place(fmt::format("weights '{}'", tensor.name()), [&] { return read_tensor(tensor); });
    }
    for (const auto& input : proto.input()) {
      if (graph.initialisers.contains(input.name())) continue;
      graph.inputs.push_back(
          at_place(fmt::format("input '{}'", input.name()), [&] { return read_input(input); }));
    }
    for (const NodeProto& node : proto.node()) add_node(node, scope, graph.nodes);
    for (const auto& output : proto.output()) graph.outputs.push_back(scope.rename(output.name()));
    return graph;
  }

 private:
  static InputData read_input(const ::onnx::ValueInfoProto& proto) {
    if (!proto.type().has_tensor_type())
      throw Error("it is not a tensor", "export the model with tensors as inputs");
    const auto& type = proto.type().tensor_type();
    InputData input{proto.name(), element_of(type.elem_type())};
    if (type.has_shape()) input.shape.emplace();
    for (const auto& dimension : type.shape().dim()) {
      const bool fixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
      input.shape->push_back(
          {fixed ? std::optional<Index>(dimension.dim_value()) : std::nullopt, dimension.dim_param()});
    }
    return input;
  }

  Literal read_tensor(const TensorProto& proto) {
    const Shape shape(proto.dims().begin(), proto.dims().end());
    const ElementType type = stored_type(proto.data_type());
    check_tensor_size(shape, size_of(type.precision()));
    const Element element = element_of(proto.data_type());
    if (proto.data_location() == TensorProto::EXTERNAL) {
      return {decode_tensor(type, shape,
                            external_bytes(proto, checked_product(element_count(shape), type.bytes))),
              element};
    }
    if (proto.has_raw_data()) return {decode_tensor(type, shape, proto.raw_data()), element};
    const std::vector<double> values = listed_values(proto);
    check_stored_size(type, shape, std::ssize(values) * type.bytes);
    return {Tensor(shape, values, type.precision()), element};
  }

  std::string_view external_bytes(const TensorProto& proto, Index bytes) {
    std::string location;
    std::size_t offset = 0;
    for (const auto& entry : proto.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = read_byte_count(entry);
      if (entry.key() == "length") bytes = static_cast<Index>(read_byte_count(entry));
    }
    const auto [file, is_new] = external_files_.try_emplace(location);
    if (is_new) {
      const std::string path = locate_external_file(path_, location);
      file->second = at_place(path, [&] { return read_file_(path); });
    }
    return file->second.substr(std::min(offset, file->second.size()), bytes);
  }

  /// Nothing for a kind that no supported op has.
  std::optional<AttributeData> read_attribute(const AttributeProto& proto, const Invocation& scope) {
    switch (proto.type()) {
      case AttributeProto::INT: return Shape{proto.i()};
      case AttributeProto::INTS: return Shape(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOAT: return std::vector<double>{proto.f()};
      case AttributeProto::FLOATS: return std::vector<double>(proto.floats().begin(), proto.floats().end());
      case AttributeProto::STRING: return std::vector<std::string>{proto.s()};
      case AttributeProto::STRINGS:
        return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      case AttributeProto::TENSOR: return read_tensor(proto.t());
      case AttributeProto::GRAPH: {
        descend();
        const auto graph = std::make_shared<GraphData>(read_graph(proto.g(), scope));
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
    spend_work(static_cast<double>(16 * ((*graph)->initialisers.size() + (*graph)->outputs.size())));
    for (const NodeData& node : (*graph)->nodes) {
      count_node();
      spend_work(
          static_cast<double>(16 * (node.inputs.size() + node.outputs.size() + node.attributes.size())));
      for (const auto& inner : node.attributes) count_nodes_again(inner.second);
    }
    --depth_;
  }

  void add_node(const NodeProto& proto, const Invocation& scope, std::vector<NodeData>& nodes) {
    count_node();
    // A function's node is read once for each call.
    if (scope.caller != nullptr)
      spend_memory(
          static_cast<double>(proto.ByteSizeLong() + 32 * (proto.input_size() + proto.output_size())));
    NodeData node{
        scope.rename(proto.name().empty() ? fmt::format("{}#{}", proto.op_type(), ++unnamed_) : proto.name()),
        is_standard(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type()};
    for (const std::string& input : proto.input()) node.inputs.push_back(scope.rename(input));
    for (const std::string& output : proto.output()) node.outputs.push_back(scope.rename(output));
    for (const AttributeProto& attribute : proto.attribute()) {
      if (scope.caller != nullptr && !attribute.ref_attr_name().empty()) {
        const auto given = scope.caller->attributes.find(attribute.ref_attr_name());
        if (given == scope.caller->attributes.end()) continue;
        spend_on_copy(given->second);
        count_nodes_again(given->second);
        node.attributes[attribute.name()] = given->second;
      } else if (auto value = at_place(fmt::format("node '{}'", node.name),
                                       [&] { return read_attribute(attribute, scope); })) {
        spend_on_copy(*value);
        node.attributes[attribute.name()] = *std::move(value);
      }
    }
    const auto function = functions_.find(node.type);
    if (function == functions_.end()) return nodes.push_back(std::move(node));
    write_out(*function->second, node, nodes);
  }

  void write_out(const ::onnx::FunctionProto& function, const NodeData& caller,
                 std::vector<NodeData>& nodes) {
    if (!calling_.insert(&function).second)
      throw Error(fmt::format("the function '{}' calls itself", function.name()), kExportAgain);
    descend();
    spend_work(16.0 * (function.input_size() + function.output_size()));
    Invocation scope{&caller};
    for (int i = 0; i < function.input_size(); ++i)
      scope.names[function.input(i)] = i < std::ssize(caller.inputs) ? caller.inputs[i] : "";
    for (int i = 0; i < function.output_size() && i < std::ssize(caller.outputs); ++i) {
      if (!caller.outputs[i].empty()) scope.names[function.output(i)] = caller.outputs[i];
    }
    for (const NodeProto& node : function.node()) add_node(node, scope, nodes);
    --depth_;
    calling_.erase(&function);
  }

  std::filesystem::path path_;
  const ReadFile& read_file_;
  std::map<std::string, std::string_view> external_files_;
  std::map<std::string, const ::onnx::FunctionProto*> functions_;
  std::set<const ::onnx::FunctionProto*> calling_;
  int depth_ = 0;
  int nodes_ = 0;
  int unnamed_ = 0;
};

}  // namespace

Element element_of(Index onnx_type) {
  if (onnx_type == TensorProto::BOOL) return Element::Bool;
  if (onnx_type == TensorProto::DOUBLE) return Element::Double;
  return stored_type(onnx_type).is_integer() ? Element::Integer : Element::Float;
}

ModelData read_model(const std::filesystem::path& path, const ReadFile& read_file) {
  const std::string_view bytes = read_file(path);
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("this is a Git LFS pointer, not the model", "run `git lfs pull`");
  ::onnx::ModelProto model;
  if (std::ssize(bytes) <= INT32_MAX) spend_on_message(bytes, model.GetDescriptor());
  if (std::ssize(bytes) > INT32_MAX || !model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      model.graph().output_size() == 0) {
    throw Error("this is not an ONNX model, or it is truncated", kExportAgain);
  }
  const auto& imports = model.opset_import();
  const auto standard = std::find_if(imports.begin(), imports.end(),
                                     [](const auto& entry) { return is_standard(entry.domain()); });
  if (standard == imports.end())
    throw Error("the model states no opset, so it may be truncated", kExportAgain);
  return {Reader(model, path, read_file).read_graph(model.graph()), standard->version()};
}

}  // namespace pl::onnx
