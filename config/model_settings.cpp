#include "config/model_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/importers.h"
#include "config/json/json_values.h"
#include "config/model_op.h"
#include "config/text.h"

namespace pl {
namespace {

constexpr ModelFlag kModelFlags[] = {
    {"axis", "axis", "N[,N]", "The time axis of the inputs, or of each"},
    {"constants", "constant", "NAME=VALUE", "For an input that is no signal: a number, a list or a file"},
    {"lengths", "lengths", "NAME,...", "Inputs that are given the length of the clip"},
    {"from", "from", "TENSOR,...", "Begin at these inner tensors, which become the inputs"},
    {"outputs", "outputs", "NAME,...", "The outputs to keep, which may be inner tensors"},
    {"window", "window", "N", "Call the model on windows of N frames"},
    {"hop", "hop", "N", "The frames from one window to the next"},
    {"context", "context", "BEFORE,AFTER", "Join the windows' results, without so many frames at each end"},
    {"output_axis", "output_axis", "N", "Each call gives a run of frames along this axis"},
    {"state", "feed_back", "INPUT=OUTPUT", "Give an input this output of the call before"},
    {"max_frames", "max_frames", "N", "The longest stream, for attention over all of the past"},
    {"seed", "seed", "N", "For random ops (default 0)"},
    {"weights", "weights", "NAME=FILE", "Replace one of the model's tensors"},
    {"size", "size", "X", "Which size of a slimmable .nam, from 0 to 1"},
    {"loudness", "loudness", "DB", "Bring a .nam to this loudness; players use -18"},
    {"input_level", "input_level", "DBU", "What full scale stands for at a .nam's input"},
    {"output_level", "output_level", "DBU", "The same at its output, in place of --loudness"},
};

std::vector<std::string> split_at_commas(std::string_view word) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= word.size();) {
    const std::size_t end = std::min(word.find(',', start), word.size());
    std::string_view item = word.substr(start, end - start);
    while (item.starts_with(' ')) item.remove_prefix(1);
    while (item.ends_with(' ')) item.remove_suffix(1);
    items.emplace_back(item);
    start = end + 1;
  }
  return items;
}

template <class Number>
std::optional<Number> number_in(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  return parse_all<Number>(word);
}

Error not_allowed(std::string_view word, std::string_view wanted) {
  return {fmt::format("'{}' is not allowed", word), fmt::format("give {}", wanted)};
}

Index whole_number_in(std::string_view word, const Attribute& attribute) {
  const auto least = static_cast<Index>(attribute.minimum.value_or(INT32_MIN));
  const std::optional<Index> number = number_in<Index>(word);
  if (number && *number >= least && *number <= INT32_MAX) return *number;
  throw not_allowed(word, attribute.minimum ? fmt::format("a whole number from {} to {}", least, INT32_MAX)
                                            : "a whole number");
}

/// Numbers with commas between them, JSON's nested lists, or else a path.
Json tensor_in(const std::string& word, const std::filesystem::path& folder) {
  if (word.starts_with('[') || word == "true" || word == "false") return parse_json(word);
  Json numbers = Json::array();
  for (const std::string& item : split_at_commas(word)) {
    const std::optional<double> number = number_in<double>(item);
    // A '$' in front would make the path a live parameter.
    if (!number) return (folder / (word.starts_with('$') ? "./" + word : word)).string();
    if (!std::isfinite(*number)) throw not_allowed(item, "finite numbers, or a file that holds it");
    numbers.push_back(*number);
  }
  return numbers.size() == 1 ? numbers[0] : numbers;
}

/// `value` is what the flag's earlier uses gave, or null.
Json with_flag_value(Json value, const ModelFlag& flag, const std::string& word,
                     const std::filesystem::path& folder) {
  const OpSpec op = model_op();
  const Attribute& attribute =
      *std::find_if(op.attributes.begin(), op.attributes.end(),
                    [&](const Attribute& one) { return one.name == flag.attribute; });
  switch (attribute.kind) {
    case AttributeKind::Integer: return whole_number_in(word, attribute);
    case AttributeKind::Integers:
      value = Json::array();
      for (const std::string& item : split_at_commas(word)) value.push_back(whole_number_in(item, attribute));
      return value.size() == 1 ? value[0] : value;
    case AttributeKind::Number:
      if (const std::optional<double> number = number_in<double>(word); number && std::isfinite(*number))
        return *number;
      throw not_allowed(word, "a number");
    case AttributeKind::Names:
      for (const std::string& name : split_at_commas(word)) {
        if (name.empty()) throw not_allowed(word, "names, with commas between them");
        value.push_back(name);
      }
      return value;
    default: break;
  }
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == word.size())
    throw not_allowed(word, flag.value);
  const std::string given = word.substr(equals + 1);
  value[word.substr(0, equals)] =
      attribute.kind == AttributeKind::NameMap ? Json(given) : tensor_in(given, folder);
  return value;
}

}  // namespace

std::string ModelFlag::name() const {
  std::string flag = fmt::format("--{}", key);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

std::span<const ModelFlag> model_flags() { return kModelFlags; }

const ModelFlag& model_flag(std::string_view attribute) {
  std::vector<std::string> names;
  for (const ModelFlag& flag : kModelFlags) {
    if (flag.attribute == attribute) return flag;
    names.emplace_back(flag.attribute);
  }
  throw Error(fmt::format("a model has no setting '{}'", attribute), suggest(attribute, names));
}

void add_flag_value(ModelSettings& settings, const ModelFlag& flag, const std::string& word,
                    const std::filesystem::path& folder) try {
  const std::string attribute(flag.attribute);
  const Json earlier = settings.contains(attribute) ? parse_json(settings.at(attribute)) : Json();
  settings.insert_or_assign(attribute, with_flag_value(earlier, flag, word, folder).dump());
} catch (const Json::type_error&) {
  throw Error("a name or a path is not UTF-8", "rename it");
}

ModelSettings settings_for(const std::filesystem::path& path, ModelSettings settings) {
  const ModelImporter* importer = find_model_importer(path);
  if (importer == nullptr) return {};
  for (const std::string_view attribute : importer->unused_attributes) settings.erase(std::string(attribute));
  return settings;
}

ModelSettings parse_settings(std::string_view json) {
  const Json object = parse_json(json);
  ModelSettings settings;
  for (const auto& item : as_object(object).items()) {
    const std::string attribute(model_flag(item.key()).attribute);
    if (!item.value().is_null()) settings[attribute] = item.value().dump();
  }
  return settings;
}

std::string format_settings(const ModelSettings& settings) {
  Json object = Json::object();
  for (const auto& [attribute, text] : settings) object[attribute] = parse_json(text);
  return object.dump();
}

}  // namespace pl
