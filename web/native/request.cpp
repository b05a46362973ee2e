#include "web/native/request.h"

#include <cctype>

#include "config/json/json_values.h"
#include "config/model_settings.h"

namespace pl::web {
namespace {

/// "max_frames" is "maxFrames".
std::string in_camel_case(std::string_view name) {
  std::string camel;
  for (std::size_t i = 0; i < name.size(); ++i)
    camel += name[i] == '_' ? static_cast<char>(std::toupper(name[++i])) : name[i];
  return camel;
}

void set_limits(Limits& limits, const Json& amounts) {
  for (const auto& item : as_object(amounts).items()) {
    const Json& amount = item.value();
    limits.set(item.key() + "=" + (amount.is_string() ? as_text(amount) : amount.dump()));
  }
}

LoadOptions read_options(const Json& given) {
  std::vector<std::string> known{"name", "files"};
  LoadOptions options;
  const auto if_given = [&](const std::string& key, const auto& read) {
    known.push_back(key);
    if (given.contains(key) && !given[key].is_null()) read_key(given, key, read);
  };
  if_given("pulse", [&](const Json& value) { options.pulse = as_integer(value, 1); });
  if_given("rate", [&](const Json& value) { options.rates[""] = as_number(value); });
  if_given("resample", [&](const Json& value) { options.resample = as_boolean(value); });
  if_given("outputs", [&](const Json& value) { options.outputs = read_each(value, as_text); });
  if_given("quantize", [&](const Json& value) { options.quantize = parse_quantize(as_text(value)); });
  if_given("limits", [&](const Json& value) { set_limits(options.limits, value); });
  for (const ModelFlag& flag : model_flags()) {
    const std::string attribute(flag.attribute);
    if (attribute == "outputs") continue;
    if_given(in_camel_case(attribute), [&](const Json& value) { options.model[attribute] = value.dump(); });
  }
  check_keys(given, known);
  return options;
}

}  // namespace

Request parse_request(std::string_view text) {
  const Json request = parse_json(text);
  return at_place("the options", [&] {
    return Request{read_key(request, "name", as_text), read_options(request.at("options"))};
  });
}

}  // namespace pl::web
