#include "config/json/wiring.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/json/op_catalogue.h"
#include "config/load_options.h"

namespace pl {

std::vector<Binding> read_bindings(const Json& value) {
  if (value.empty()) throw wrong_value(value, "at least one name");
  if (!value.is_object())
    return read_each(value, [](const Json& item) { return Binding{as_text(item), as_text(item)}; });
  std::vector<Binding> bindings;
  for (const auto& item : value.items()) bindings.push_back({item.key(), read_item(item, as_text)});
  return bindings;
}

std::string Entry::place() const {
  return op ? fmt::format("node '{}' ({})", name, op->name) : fmt::format("node '{}'", name);
}

Entry& Wiring::add_entry(std::string name) {
  if (name.empty()) throw Error("a name is empty", "give each input a name, and each node one or none");
  if (!positions_.emplace(name, entries_.size()).second) {
    throw Error(fmt::format("the name '{}' is used twice", name), "give each input and node its own name");
  }
  entries_.push_back({.name = std::move(name)});
  return entries_.back();
}

void Wiring::add_input(const Wire& input) {
  Entry& entry = add_entry(input.name);
  entry.results = {input};
  entry.state = Entry::Built;
  ++inputs_;
}

void Wiring::add_node(const Json& node) {
  const std::size_t number = entries_.size() - inputs_ + 1;
  const std::string name = at_place(fmt::format("node {}", number), [&] {
    if (as_object(node).contains("name")) return read_key(node, "name", as_text);
    return fmt::format("{}#{}", read_key(node, "op", as_text), number);
  });
  const std::string before = entries_.back().name;
  Entry& entry = add_entry(name);
  entry.json = &node;
  at_place(entry.place(), [&] {
    entry.op = &find_op(read_key(node, "op", as_text));
    if (node.contains("inputs")) {
      entry.inputs = read_key(node, "inputs", read_bindings);
    } else if (number > 1) {
      entry.inputs = {{before, before}};
    } else {
      for (std::size_t i = 0; i < std::min<std::size_t>(inputs_, entry.op->most_inputs); ++i)
        entry.inputs.push_back({entries_[i].name, entries_[i].name});
    }
  });
}

Results Wiring::build_nodes(const std::vector<Binding>& outputs, const std::vector<std::string>& wanted,
                            const Build& build) {
  const auto place_of = [](const Binding& output) { return fmt::format("output '{}'", output.name); };
  Entry& last = entries_.back();
  if (outputs.empty()) last.wanted_outputs = wanted;
  for (const Binding& output : outputs) at_place(place_of(output), [&] { note_wanted(output); });
  for (const Entry& entry : entries_) {
    at_place(entry.place(), [&] {
      for (const Binding& input : entry.inputs) note_wanted(input);
    });
  }
  for (std::size_t i = 0; i < entries_.size(); ++i) build_after_its_inputs(i, build);

  if (outputs.empty()) {
    last.results.first.name = last.json && last.json->contains("name") ? last.name : "output";
    return last.results;
  }
  std::vector<Wire> named;
  for (const Binding& output : outputs)
    named.push_back(at_place(place_of(output), [&] { return wire_of(output); }));
  return {named.front(), named};
}

std::pair<std::size_t, std::string> Wiring::resolve(std::string_view reference) const {
  // Names may hold dots themselves, so the longest one that fits wins.
  for (std::size_t end = reference.size(); end != std::string::npos && end > 0;
       end = reference.rfind('.', end - 1)) {
    const auto found = positions_.find(reference.substr(0, end));
    if (found != positions_.end())
      return {found->second, std::string(reference.substr(std::min(end + 1, reference.size())))};
  }
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (!entry.json || entry.json->contains("name")) names.push_back(entry.name);
  }
  throw Error(fmt::format("there is no input or node '{}'", reference), suggest(reference, names));
}

void Wiring::note_wanted(const Binding& binding) {
  auto [position, output] = resolve(binding.reference);
  entries_[position].wanted_outputs.push_back(std::move(output));
}

Wire Wiring::wire_of(const Binding& binding) const {
  const auto [position, output] = resolve(binding.reference);
  const Entry& entry = entries_[position];
  if (!output.empty() && entry.results.named.empty()) {
    throw Error(fmt::format("'{}' has one output, with no name", entry.name),
                fmt::format("write '{}'", entry.name));
  }
  Wire wire = output.empty() ? entry.results.first : select_outputs(entry.results.named, {output}).front();
  wire.name = binding.name;
  return wire;
}

// Nodes may be written in any order. The walk keeps its own stack, since a chain can be very long.
void Wiring::build_after_its_inputs(std::size_t first, const Build& build) {
  for (std::vector<std::size_t> path{first}; !path.empty();) {
    Entry& entry = entries_[path.back()];
    const auto missing = std::find_if(
        entry.inputs.begin() + entry.ready, entry.inputs.end(),
        [&](const Binding& input) { return entries_[resolve(input.reference).first].state != Entry::Built; });
    if (missing == entry.inputs.end()) {
      if (entry.state != Entry::Built) {
        entry.results = at_place(entry.place(), [&] {
          std::vector<Wire> inputs;
          for (const Binding& input : entry.inputs) inputs.push_back(wire_of(input));
          return build(entry, std::move(inputs));
        });
      }
      entry.state = Entry::Built;
      path.pop_back();
      continue;
    }
    entry.state = Entry::Building;
    entry.ready = missing - entry.inputs.begin();
    const std::size_t next = resolve(missing->reference).first;
    if (entries_[next].state == Entry::Building)
      throw cycle({std::find(path.begin(), path.end(), next), path.end()});
    path.push_back(next);
  }
}

Error Wiring::cycle(const std::vector<std::size_t>& path) const {
  std::string names;
  for (const std::size_t position : path) names += fmt::format("'{}' reads ", entries_[position].name);
  const Entry& first = entries_[path.front()];
  return {first.place(), fmt::format("its inputs form a cycle: {}'{}'", names, first.name),
          "break the cycle, since a node cannot depend on its own output"};
}

}  // namespace pl
