#pragma once

#include <functional>

#include "config/lowering/builder.h"
#include "config/onnx/model_file.h"

namespace pl::onnx {

/// One node of the model, with its inputs.
struct Operands {
  Builder& builder;
  const NodeData& node;
  Index opset;
  std::vector<std::optional<Value>> inputs;

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input]; }
  /// Throws if the input is missing.
  const Value& operator[](std::size_t input) const;
  std::vector<Value> all() const;
  bool wants(std::size_t output) const {
    return output < node.outputs.size() && !node.outputs[output].empty();
  }

  /// Null if the node has no such attribute. Throws if it has one of another kind.
  template <class T>
  const T* attribute(std::string_view name) const {
    const auto found = node.attributes.find(name);
    if (found == node.attributes.end()) return nullptr;
    require(std::holds_alternative<T>(found->second),
            "its attribute '" + std::string(name) + "' has the wrong type");
    return &std::get<T>(found->second);
  }
  /// Without a fallback, the attribute is required.
  Index integer(std::string_view name, std::optional<Index> fallback = {}) const;
  double number(std::string_view name, double fallback) const;
  std::string text(std::string_view name, std::string fallback) const;
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  Shape integers(std::string_view name, Shape fallback = {}) const;
  /// A list that older opsets give as an attribute, and newer ones as an input.
  std::optional<Shape> integers_or_input(std::string_view name, std::size_t input) const;

  /// The first result of a node of another type, made in this one's name.
  Value import_as(const std::string& type, std::vector<std::optional<Value>> operands,
                  decltype(NodeData::attributes) attributes = {}) const;
};

/// A node's results. One value converts, since most ops have one.
struct Results : std::vector<Value> {
  using std::vector<Value>::vector;
  Results(Value only) : std::vector<Value>{std::move(only)} {}  // NOLINT(google-explicit-constructor)
};

struct Operator {
  /// What it does when time lies on an axis that it works along. Across other axes, all are framewise.
  std::string_view along_time;
  std::function<Results(const Operands&)> import;
};

using OperatorTable = std::map<std::string, Operator, std::less<>>;

// The rules that several files share. Ops with the same rule share a row of the documentation's table.
constexpr std::string_view kFramewise = "framewise";
constexpr std::string_view kNeedsWindow = "needs a window";
constexpr std::string_view kSlidingWindow = "a sliding window";
constexpr std::string_view kRecurrent = "recurrent; backwards needs a window";
constexpr std::string_view kWhileLoading = "worked out while loading";
constexpr std::string_view kAtFlush = "one result, at flush";
constexpr std::string_view kSequence = "a sequence may have an item for each frame";

/// Every supported op but If, Loop and Scan, which the importer follows itself.
const OperatorTable& operator_table();

/// Whether an op knows what to do with an input that has two time axes.
bool accepts_pairs(std::string_view type);

/// The Markdown table of those ops in the documentation.
std::string describe_operators();

// Each file in operators/ adds its own.
void add_compounds(OperatorTable& table);
void add_attention(OperatorTable& table);
void add_col2im(OperatorTable& table);
void add_convolutions(OperatorTable& table);
void add_elementwise(OperatorTable& table);
void add_generators(OperatorTable& table);
void add_indexing(OperatorTable& table);
void add_normalisations(OperatorTable& table);
void add_products(OperatorTable& table);
/// After all the others, which it is made of.
void add_quantised(OperatorTable& table);
void add_random(OperatorTable& table);
void add_recurrent(OperatorTable& table);
void add_reductions(OperatorTable& table);
void add_resize(OperatorTable& table);
void add_sequences(OperatorTable& table);
void add_shapes(OperatorTable& table);
void add_spectra(OperatorTable& table);

}  // namespace pl::onnx
