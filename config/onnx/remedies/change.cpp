#include "config/onnx/remedies/change.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "config/model_settings.h"

namespace pl::onnx {
namespace {

/// A model's names may hold anything, and these words get pasted into a shell.
std::string for_shell(const std::string& word) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:=,").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::all_of(word.begin(), word.end(), is_safe)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string for_json(const std::string& name) {
  std::string quoted = "\"";
  for (const char letter : name) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

template <class T>
T& entry_of(Attributes& attributes, const std::string& name) {
  return std::get<T>(attributes.try_emplace(name, T()).first->second);
}

}  // namespace

Change& Change::set(const std::string& attribute, Index number) {
  variant_.attributes[attribute] = number;
  say(attribute, {std::to_string(number)}, std::to_string(number));
  return *this;
}

Change& Change::set(const std::string& attribute, const Shape& numbers) {
  variant_.attributes[attribute] = numbers;
  say(attribute, {fmt::to_string(fmt::join(numbers, ","))},
      numbers.size() == 1 ? std::to_string(numbers[0]) : to_string(numbers));
  return *this;
}

Change& Change::add_names(const std::string& attribute, const std::vector<std::string>& names) {
  auto& all = entry_of<std::vector<std::string>>(variant_.attributes, attribute);
  all.insert(all.end(), names.begin(), names.end());
  std::vector<std::string> quoted;
  for (const std::string& name : all) quoted.push_back(for_json(name));
  say(attribute, {fmt::to_string(fmt::join(all, ","))}, fmt::format("[{}]", fmt::join(quoted, ", ")));
  return *this;
}

Change& Change::add_constant(const std::string& input, Index value) {
  entry_of<std::map<std::string, Tensor>>(variant_.attributes, "constants")[input] =
      Tensor::filled({}, static_cast<double>(value));
  constants_[input] = value;
  say_constants();
  return *this;
}

Change& Change::feed_back(const std::map<std::string, std::string>& outputs) {
  auto& all = entry_of<std::map<std::string, std::string>>(variant_.attributes, "state");
  for (const auto& [input, output] : outputs) {
    all[input] = output;
    entry_of<std::map<std::string, Tensor>>(variant_.attributes, "constants").erase(input);
    constants_.erase(input);
  }
  say_constants();
  std::vector<std::string> values;
  std::vector<std::string> entries;
  for (const auto& [input, output] : all) {
    values.push_back(fmt::format("{}={}", input, output));
    entries.push_back(fmt::format("{}: {}", for_json(input), for_json(output)));
  }
  say("state", values, fmt::format("{{{}}}", fmt::join(entries, ", ")));
  return *this;
}

void Change::say_constants() {
  std::vector<std::string> values;
  std::vector<std::string> entries;
  for (const auto& [name, number] : constants_) {
    values.push_back(fmt::format("{}={}", name, number));
    entries.push_back(fmt::format("{}: {}", for_json(name), number));
  }
  say("constants", values, fmt::format("{{{}}}", fmt::join(entries, ", ")));
}

Change& Change::ask_for(std::vector<std::string> outputs) {
  variant_.wanted_outputs = std::move(outputs);
  return *this;
}

Change& Change::quantize() {
  variant_.quantize = Quantize::Int8;
  flags_.push_back({"quantize", {"--quantize int8", R"("quantize": "int8")"}});
  return *this;
}

void Change::say(const std::string& attribute, const std::vector<std::string>& values,
                 const std::string& json) {
  std::vector<std::string> uses;
  for (const std::string& value : values)
    uses.push_back(model_flag(attribute).name() + " " + for_shell(value));
  std::erase_if(flags_, [&](const auto& entry) { return entry.first == attribute; });
  if (values.empty()) return;
  flags_.push_back(
      {attribute, {fmt::to_string(fmt::join(uses, " ")), fmt::format("\"{}\": {}", attribute, json)}});
}

std::string Change::words() const {
  std::vector<std::string> flags;
  std::vector<std::string> entries;
  for (const auto& [attribute, spelt] : flags_) {
    flags.push_back(spelt.first);
    entries.push_back(spelt.second);
  }
  return fmt::format("add {} ({} in a pipeline)", fmt::join(flags, " "), fmt::join(entries, ", "));
}

}  // namespace pl::onnx
