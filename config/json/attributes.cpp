#include "config/json/attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "config/json/labels.h"

namespace pl {
namespace {

std::string read_choice(const Json& value, const std::vector<std::string>& choices) {
  std::string text = as_text(value);
  if (choices.empty() || std::find(choices.begin(), choices.end(), text) != choices.end()) return text;
  throw Error(fmt::format("'{}' is not one of its choices", text), suggest(text, choices));
}

bool is_numbers(const Json& value) {
  return value.is_array() &&
         std::all_of(value.begin(), value.end(), [](const Json& item) { return item.is_number(); });
}

bool has_parameter(const Json& value) {
  return value.is_array() ? std::any_of(value.begin(), value.end(), is_parameter) : is_parameter(value);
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

/// JSON has no number for it.
double read_infinity(const Json& value) {
  if (value != "inf" && value != "infinity" && value != "Infinity")
    throw wrong_value(value, R"(a number, or "inf")");
  return std::numeric_limits<double>::infinity();
}

/// SciPy's users write false for "none".
bool is_none(const Json& value, const Attribute& attribute) {
  return value == false && std::count(attribute.choices.begin(), attribute.choices.end(), "none") > 0;
}

std::vector<double> read_bands(const Json& value, const std::string& key, NodeRequest& request) {
  if (value.is_primitive() || value.empty())
    throw wrong_value(value, "[[low, high], ...] or {name: [low, high], ...}");
  std::vector<double> edges;
  const auto read_band = [&](const Json& band) {
    if (!is_numbers(band) || band.size() != 2 || band[0] < 0 || band[0] >= band[1])
      throw wrong_value(band, "a band as [low, high], in Hz from 0 up");
    edges.insert(edges.end(), {as_number(band[0]), as_number(band[1])});
  };
  if (is_numbers(value)) {
    read_band(value);
  } else if (value.is_array()) {
    std::for_each(value.begin(), value.end(), read_band);
  } else {
    Json names;
    for (const auto& item : value.items()) {
      read_item(item, read_band);
      names.push_back(item.key());
    }
    request.attributes[key + ".names"] = read_labels(names);
  }
  return edges;
}

/// `read` is given each value, and its key.
template <class Read>
auto read_map(const Json& value, const Read& read) {
  std::map<std::string, decltype(read(value, ""))> items;
  for (const auto& item : as_object(value).items()) {
    items[item.key()] = read_item(item, [&](const Json& entry) { return read(entry, item.key()); });
  }
  return items;
}

AttributeValue read_value(const Json& value, const Attribute& attribute, const TensorSources& sources,
                          NodeRequest& request) {
  const auto integer = [&](const Json& item) {
    return as_integer(item, static_cast<Index>(attribute.minimum.value_or(INT32_MIN)));
  };
  const auto number = [&](const Json& item) {
    if (attribute.minimum && as_number(item) < *attribute.minimum)
      throw wrong_value(item, fmt::format("{} or more", *attribute.minimum));
    return as_number(item);
  };
  const bool takes_numbers =
      attribute.kind == AttributeKind::Integer || attribute.kind == AttributeKind::Integers ||
      attribute.kind == AttributeKind::Number || attribute.kind == AttributeKind::Numbers;
  if (takes_numbers && !attribute.may_be_live && has_parameter(value)) throw cannot_be_live();
  if (value.is_array() && value.empty()) throw wrong_value(value, "at least one entry");
  switch (attribute.kind) {
    case AttributeKind::Boolean: return as_boolean(value);
    case AttributeKind::Integer: return integer(value);
    case AttributeKind::Number:
      if (is_parameter(value))
        return number(read_tensor(value, sources, attribute, attribute.name, request).at(0));
      if (value.is_string() && !attribute.choices.empty()) return read_infinity(value);
      return number(value);
    case AttributeKind::Text:
      return read_choice(is_none(value, attribute) ? Json("none") : value, attribute.choices);
    case AttributeKind::File: return (sources.folder_of(attribute.name) / as_text(value)).string();
    case AttributeKind::Integers: return read_each(value, integer);
    case AttributeKind::Numbers:
      if (!attribute.may_be_live || !has_parameter(value)) return read_each(value, number);
      return read_tensor(value, sources, attribute, attribute.name, request).to_vector();
    case AttributeKind::Axis:
      if (value.is_string() && value.get<std::string>().starts_with("channel")) {
        throw Error("time cannot run along the channel axis, since every output needs all the channels",
                    R"(name a kernel axis by its number, or use "batch")");
      }
      return value.is_string() ? AttributeValue(read_choice(value, attribute.choices)) : integer(value);
    case AttributeKind::Padding:
      return is_numbers(value) ? std::vector{read_axis_padding(value)} : read_each(value, read_axis_padding);
    case AttributeKind::Tensor: return read_tensor(value, sources, attribute, attribute.name, request);
    case AttributeKind::Names: return read_each(value, as_text);
    case AttributeKind::NameMap:
      return read_map(value, [](const Json& item, const std::string& /*key*/) { return as_text(item); });
    case AttributeKind::TensorMap:
      return read_map(value, [&](const Json& item, const std::string& key) {
        return read_tensor(item, sources, attribute, attribute.name + "." + key, request);
      });
    case AttributeKind::Bands: return read_bands(value, attribute.name, request);
    case AttributeKind::Arguments: break;
  }
  return {};
}

}  // namespace

const std::vector<std::string>& padding_names() {
  static const std::vector<std::string> names{"valid", "causal", "same_upper",
                                              "same_lower"};  // As Padding::Mode.
  return names;
}

void check_attribute_names(const Json& node, const OpSpec& op) {
  std::vector<std::string> known{"name", "op", "inputs", "labels"};
  for (const Attribute& attribute : op.attributes) known.push_back(attribute.name);
  check_keys(node, known);
}

void read_attributes(const Json& node, const OpSpec& op, const TensorSources& sources, NodeRequest& request) {
  auto& values = request.attributes;
  // Weights that are given as a shape are initialised to suit their layout, so that is read first.
  std::vector<Attribute> attributes = op.attributes;
  std::stable_partition(attributes.begin(), attributes.end(),
                        [](const Attribute& attribute) { return attribute.name == "weights_layout"; });
  for (const Attribute& attribute : attributes) {
    const auto read = [&](const Json& value) { return read_value(value, attribute, sources, request); };
    if (node.contains(attribute.name) && !node[attribute.name].is_null()) {
      values[attribute.name] = read_key(node, attribute.name, read);
    } else if (attribute.required) {
      throw Error(fmt::format("'{}' is missing", attribute.name), fmt::format("add it: {}", attribute.doc));
    } else if (!attribute.fallback.empty()) {
      values[attribute.name] = read(parse_json(attribute.fallback));
    }
  }
}

}  // namespace pl
