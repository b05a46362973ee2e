#include "config/json/attributes.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/tensors/tensor_file.h"

namespace pl {
namespace {

std::string read_choice(const Json& value, const std::vector<std::string>& choices) {
  std::string text = as_text(value);
  if (choices.empty() || std::find(choices.begin(), choices.end(), text) != choices.end()) return text;
  throw Error(fmt::format("'{}' is not one of its choices", text), suggest(text, choices));
}

void read_elements(const Json& value, std::span<const Index> shape, std::vector<double>& elements) {
  if (shape.empty()) return elements.push_back(value.is_boolean() ? value.get<bool>() : as_number(value));
  if (!value.is_array() || std::ssize(value) != shape.front()) {
    throw wrong_value(
        value, fmt::format("a list of {} like the first at its depth, so that the array is rectangular",
                           shape.front()));
  }
  for (const Json& item : value) read_elements(item, shape.subspan(1), elements);
}

Tensor read_tensor(const Json& value, const std::filesystem::path& folder) {
  if (value.is_string()) return read_tensor_file(value.get<std::string>(), folder);
  if (value.is_object() || value.is_null()) {
    throw wrong_value(value, "a number, nested lists, 'file.npy', 'file.safetensors#key' or an audio file");
  }
  Shape shape;
  for (const Json* level = &value; level->is_array(); level = &level->front()) {
    if (level->empty()) throw wrong_value(value, "at least one number");
    shape.push_back(std::ssize(*level));
  }
  std::vector<double> elements;
  read_elements(value, shape, elements);
  return {shape, elements};
}

bool is_numbers(const Json& value) {
  return value.is_array() &&
         std::all_of(value.begin(), value.end(), [](const Json& item) { return item.is_number(); });
}

Padding read_axis_padding(const Json& value) {
  if (value.is_string()) {
    const std::vector<std::string>& names = padding_names();
    return {static_cast<Padding::Mode>(std::find(names.begin(), names.end(), read_choice(value, names)) -
                                       names.begin())};
  }
  if (value.is_number()) return {Padding::Mode::Explicit, as_integer(value, 0), as_integer(value, 0)};
  if (!is_numbers(value) || value.size() != 2) {
    throw wrong_value(value, "two values, [before, after], or a list with one such pair for each axis");
  }
  return {Padding::Mode::Explicit, as_integer(value[0], 0), as_integer(value[1], 0)};
}

template <class Read>
auto read_map(const Json& value, const Read& read) {
  std::map<std::string, decltype(read(value))> items;
  for (const auto& item : as_object(value).items()) items[item.key()] = read_key(value, item.key(), read);
  return items;
}

AttributeValue read_value(const Json& value, const Attribute& attribute,
                          const std::filesystem::path& folder) {
  const auto integer = [&](const Json& item) {
    return as_integer(item, static_cast<Index>(attribute.minimum.value_or(INT32_MIN)));
  };
  const auto number = [&](const Json& item) {
    if (attribute.minimum && as_number(item) < *attribute.minimum)
      throw wrong_value(item, fmt::format("{} or more", *attribute.minimum));
    return as_number(item);
  };
  const auto tensor = [&](const Json& item) { return read_tensor(item, folder); };
  if (value.is_array() && value.empty()) throw wrong_value(value, "at least one entry");
  switch (attribute.kind) {
    case AttributeKind::Boolean: return as_boolean(value);
    case AttributeKind::Integer: return integer(value);
    case AttributeKind::Number: return number(value);
    case AttributeKind::Text: return read_choice(value, attribute.choices);
    case AttributeKind::File: return (folder / as_text(value)).string();
    case AttributeKind::Integers: return read_each(value, integer);
    case AttributeKind::Numbers: return read_each(value, number);
    case AttributeKind::Axis:
      if (value.is_string() && value.get<std::string>().starts_with("channel")) {
        throw Error("time cannot run along the channel axis, since every output needs all the channels",
                    R"(name a kernel axis by its number, or use "batch")");
      }
      return value.is_string() ? AttributeValue(read_choice(value, attribute.choices)) : integer(value);
    case AttributeKind::Padding:
      return is_numbers(value) ? std::vector{read_axis_padding(value)} : read_each(value, read_axis_padding);
    case AttributeKind::Tensor: return tensor(value);
    case AttributeKind::Names: return read_each(value, as_text);
    case AttributeKind::NameMap: return read_map(value, as_text);
    case AttributeKind::TensorMap: return read_map(value, tensor);
  }
  return {};
}

}  // namespace

const std::vector<std::string>& padding_names() {
  static const std::vector<std::string> names{"valid", "causal", "same_upper",
                                              "same_lower"};  // As Padding::Mode.
  return names;
}

std::map<std::string, AttributeValue, std::less<>> read_attributes(const Json& node, const OpSpec& op,
                                                                   const std::filesystem::path& folder) {
  std::vector<std::string> known{"name", "op", "inputs"};
  for (const Attribute& attribute : op.attributes) known.push_back(attribute.name);
  check_keys(node, known);

  std::map<std::string, AttributeValue, std::less<>> values;
  for (const Attribute& attribute : op.attributes) {
    const auto read = [&](const Json& value) { return read_value(value, attribute, folder); };
    if (node.contains(attribute.name) && !node[attribute.name].is_null()) {
      values[attribute.name] = read_key(node, attribute.name, read);
      if (attribute.kind != AttributeKind::Tensor || !node[attribute.name].is_string()) continue;
      if (const auto rate = tensor_file_rate(as_text(node[attribute.name]), folder))
        values[attribute.name + ".rate"] = *rate;
    } else if (attribute.required) {
      throw Error(fmt::format("'{}' is missing", attribute.name), fmt::format("add it: {}", attribute.doc));
    } else if (!attribute.fallback.empty()) {
      values[attribute.name] = read(parse_json(attribute.fallback));
    }
  }
  return values;
}

}  // namespace pl
