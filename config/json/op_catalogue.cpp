#include "config/json/op_catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/json/attributes.h"
#include "config/json/library.h"
#include "config/model_op.h"

namespace pl {
namespace {

Json typed(std::string_view type) { return {{"type", type}}; }
Json list_of(Json items) { return {{"type", "array"}, {"items", std::move(items)}, {"minItems", 1}}; }
Json map_of(Json values) { return {{"type", "object"}, {"additionalProperties", std::move(values)}}; }
Json any_of(std::vector<Json> options) { return {{"anyOf", std::move(options)}}; }
Json one_or_list(const Json& item) { return any_of({item, list_of(item)}); }
Json reference(std::string_view name) { return {{"$ref", fmt::format("#/$defs/{}", name)}}; }

Json parameter_schema() { return {{"type", "string"}, {"pattern", "^\\$"}}; }

/// "$name" may stand anywhere, since it may be an argument.
Json or_name(Json schema) { return any_of({std::move(schema), parameter_schema()}); }

Json at_least(std::string_view type, std::optional<double> minimum) {
  Json schema = typed(type);
  if (minimum) schema["minimum"] = *minimum;
  return schema;
}

Json closed_object(Json properties, const std::vector<std::string>& required) {
  return {{"type", "object"},
          {"properties", std::move(properties)},
          {"required", required},
          {"additionalProperties", false}};
}

Json schema_of(const Attribute& attribute) {
  Json text = attribute.choices.empty() ? typed("string") : Json{{"enum", attribute.choices}};
  switch (attribute.kind) {
    case AttributeKind::Boolean: return typed("boolean");
    case AttributeKind::Integer: return at_least("integer", attribute.minimum);
    case AttributeKind::Number: {
      const Json number = at_least("number", attribute.minimum);
      return attribute.choices.empty() ? number : any_of({number, text});
    }
    case AttributeKind::Text:
      if (std::count(attribute.choices.begin(), attribute.choices.end(), "none") > 0)
        text["enum"].push_back(false);
      return text;
    case AttributeKind::File: return text;
    case AttributeKind::Integers: return one_or_list(or_name(at_least("integer", attribute.minimum)));
    case AttributeKind::Numbers: return one_or_list(or_name(at_least("number", attribute.minimum)));
    case AttributeKind::Axis: return any_of({typed("integer"), text});
    case AttributeKind::Padding: return one_or_list(reference("padding"));
    case AttributeKind::Tensor: return reference("tensor");
    case AttributeKind::Names: return one_or_list(text);
    case AttributeKind::NameMap: return map_of(text);
    case AttributeKind::TensorMap: return map_of(reference("tensor"));
    case AttributeKind::Bands: return any_of({one_or_list(reference("band")), map_of(reference("band"))});
    case AttributeKind::Arguments: return typed("object");
  }
  return {};
}

Json names_schema() { return any_of({typed("string"), list_of(typed("string")), map_of(typed("string"))}); }

Json schema_of(const OpSpec& op) {
  Json properties{{"op", {{"const", op.name}}},
                  {"name", typed("string")},
                  {"inputs", names_schema()},
                  {"labels", one_or_list(typed("string"))}};
  std::vector<std::string> required{"op"};
  for (const Attribute& attribute : op.attributes) {
    Json& property = properties[attribute.name] = or_name(schema_of(attribute));
    property["description"] = attribute.doc;
    if (!attribute.fallback.empty()) property["default"] = parse_json(attribute.fallback);
    if (attribute.required) required.push_back(attribute.name);
  }
  Json schema = closed_object(std::move(properties), required);
  schema["description"] = op.summary;
  return schema;
}

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const OpSpec& op : op_catalogue()) names.push_back(op.name);
  return names;
}

}  // namespace

const std::vector<OpSpec>& op_catalogue() {
  static const std::vector<OpSpec> catalogue = [] {
    std::vector<OpSpec> ops = op_table();
    ops.push_back(model_op());
    for (OpSpec& op : pipeline_ops(op_table())) ops.push_back(std::move(op));
    std::sort(ops.begin(), ops.end(), [](const OpSpec& a, const OpSpec& b) { return a.name < b.name; });
    return ops;
  }();
  return catalogue;
}

const OpSpec& find_op(std::string_view name) {
  for (const OpSpec& op : op_catalogue()) {
    if (op.name == name) return op;
  }
  throw Error(fmt::format("there is no op '{}'", name),
              suggest(name, op_names()) + " (`pulseline ops` lists them all)");
}

std::string describe_type(const Attribute& attribute) {
  const std::string bound = attribute.minimum ? fmt::format(" >= {}", *attribute.minimum) : "";
  const std::string choices = fmt::format("\"{}\"", fmt::join(attribute.choices, "\", \""));
  switch (attribute.kind) {
    case AttributeKind::Boolean: return "true or false";
    case AttributeKind::Integer: return "integer" + bound;
    case AttributeKind::Number:
      return "number" + bound + (attribute.choices.empty() ? "" : ", " + choices) +
             (attribute.may_be_live ? ", or \"$name\"" : "");
    case AttributeKind::Text: return attribute.choices.empty() ? "text" : choices;
    case AttributeKind::File: return "path";
    case AttributeKind::Integers: return "integer" + bound + ", or a list";
    case AttributeKind::Numbers:
      return "number" + bound + (attribute.may_be_live ? ", \"$name\", or a list" : ", or a list");
    case AttributeKind::Axis: return "integer, or " + choices;
    case AttributeKind::Padding: return "padding";
    case AttributeKind::Tensor: return attribute.may_be_live ? "tensor, or \"$name\"" : "tensor";
    case AttributeKind::Names: return "list of names";
    case AttributeKind::NameMap: return "{name: name}";
    case AttributeKind::TensorMap: return "{name: tensor}";
    case AttributeKind::Bands: return "[[low, high]], or {name: [low, high]}";
    case AttributeKind::Arguments: return "{name: value}";
  }
  return {};
}

std::string pipeline_schema() {
  const auto pair_of = [](std::string_view type) {
    Json pair = list_of(or_name(at_least(type, 0)));
    pair["minItems"] = pair["maxItems"] = 2;
    return pair;
  };
  const Json initialised{{"type", "object"},
                         {"properties",
                          {{"shape", list_of(at_least("integer", 1))},
                           {"init", any_of({typed("number"), Json{{"const", "random"}}})}}},
                         {"required", Json::array({"shape"})},
                         {"additionalProperties", false}};
  Json definitions{
      {"numbers",
       any_of({typed("number"), typed("boolean"), parameter_schema(), list_of(reference("numbers"))})},
      {"tensor", any_of({typed("string"), reference("numbers"), initialised})},
      {"padding", any_of({Json{{"enum", padding_names()}}, at_least("integer", 0), pair_of("integer")})},
      {"band", or_name(pair_of("number"))},
  };
  // With a condition for each op, an editor reports the faults of that op alone.
  Json cases = Json::array();
  for (const OpSpec& op : op_catalogue()) {
    definitions["op_" + op.name] = schema_of(op);
    cases.push_back(
        {{"if", {{"properties", {{"op", {{"const", op.name}}}}}}}, {"then", reference("op_" + op.name)}});
  }
  const Json node{{"type", "object"},
                  {"required", Json::array({"op"})},
                  {"properties", {{"op", {{"enum", op_names()}}}}},
                  {"allOf", cases}};
  const Json input = closed_object({{"channels", any_of({at_least("integer", 1), list_of(typed("string"))})},
                                    {"shape", one_or_list(at_least("integer", 1))},
                                    {"rate", {{"type", "number"}, {"exclusiveMinimum", 0}}}},
                                   {});
  const Json parameter = closed_object({{"value", typed("number")},
                                        {"min", typed("number")},
                                        {"max", typed("number")},
                                        {"unit", typed("string")}},
                                       {"value"});
  Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "A pulseline pipeline"}};
  schema.update(closed_object({{"$schema", typed("string")},
                               {"version", {{"const", 1}}},
                               {"pulse", at_least("integer", 1)},
                               {"dtype", {{"enum", Json::array({"float32", "float64"})}}},
                               {"quantize", {{"enum", Json::array({"float16", "int8"})}}},
                               {"arguments", typed("object")},
                               {"parameters", map_of(any_of({typed("number"), parameter}))},
                               {"inputs", map_of(input)},
                               {"nodes", {{"type", "array"}, {"items", node}}},
                               {"outputs", names_schema()}},
                              {"nodes"}));
  schema["$defs"] = std::move(definitions);
  return schema.dump(2) + '\n';
}

}  // namespace pl
