#pragma once

#include <functional>
#include <map>
#include <optional>

#include "config/graph_facts.h"
#include "config/json/json_values.h"
#include "ops/spec/op_spec.h"

// How the inputs, nodes and outputs of one pipeline file refer to each other by name.

namespace pl {

/// A name for a value, and the reference to it: `node` or `node.output`.
struct Binding {
  std::string name;
  std::string reference;
};

/// Reads {name: reference}, or references that are their own names.
std::vector<Binding> read_bindings(const Json& value);

/// A value of the graph, under the name that its reader or its writer has for it.
struct Wire {
  std::string name;
  NodeId node = 0;
  ChannelFacts channels;
};

/// What a node gives, or a whole file.
struct Results {
  Wire first;
  /// Empty if there is just the one, with no name of its own.
  std::vector<Wire> named;
};

/// An input or a node of the file.
struct Entry {
  std::string name;
  /// Null for an input.
  const Json* json = nullptr;
  const OpSpec* op = nullptr;
  std::vector<Binding> inputs;
  /// As in NodeRequest.
  std::vector<std::string> wanted_outputs;
  /// How many of its inputs, from the first, are known to be built.
  std::size_t ready = 0;
  enum { Waiting, Building, Built } state = Waiting;
  Results results;

  std::string place() const;
};

class Wiring {
 public:
  using Build = std::function<Results(const Entry& node, std::vector<Wire> inputs)>;

  /// The inputs come before the nodes.
  void add_input(const Wire& input);
  void add_node(const Json& node);

  /// Calls `build` for each node, after those that it reads, and returns the file's `outputs`. If it states
  /// none, they are those of its last node, of which only the `wanted` need be built.
  Results build_nodes(const std::vector<Binding>& outputs, const std::vector<std::string>& wanted,
                      const Build& build);

 private:
  Entry& add_entry(std::string name);
  /// The entry that a reference names, and which of its outputs, if it says.
  std::pair<std::size_t, std::string> resolve(std::string_view reference) const;
  void note_wanted(const Binding& binding);
  Wire wire_of(const Binding& binding) const;
  void build_after_its_inputs(std::size_t first, const Build& build);
  Error cycle(const std::vector<std::size_t>& path) const;

  std::vector<Entry> entries_;
  std::size_t inputs_ = 0;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

}  // namespace pl
