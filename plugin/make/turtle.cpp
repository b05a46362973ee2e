#include "plugin/make/turtle.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "plugin/bundle.h"
#include "plugin/names.h"

namespace pl::plugin {
namespace {

/// Each is a predicate and its objects.
using Statements = std::vector<std::string>;

std::string unit_statement(const std::string& unit) {
  static const std::map<std::string, std::string> standard{
      {"dB", "db"}, {"Hz", "hz"},   {"kHz", "khz"}, {"s", "s"},     {"ms", "ms"},
      {"%", "pc"},  {"BPM", "bpm"}, {"oct", "oct"}, {"ct", "cent"}, {"deg", "degree"}};
  if (const auto found = standard.find(unit); found != standard.end())
    return "units:unit units:" + found->second;
  // Hosts pass `render` to printf.
  std::string render = "%f ";
  for (const char letter : unit) render.append(letter == '%' ? 2 : 1, letter);
  return fmt::format("units:unit [ a units:Unit ; rdfs:label {0} ; units:symbol {0} ; units:render {1} ]",
                     string_literal(unit), string_literal(render));
}

Statements control_statements(const GraphParameter& parameter) {
  Statements statements{"lv2:default " + format_control_value(parameter.value),
                        "lv2:minimum " + format_control_value(parameter.min),
                        "lv2:maximum " + format_control_value(parameter.max)};
  if (!parameter.unit.empty()) statements.push_back(unit_statement(parameter.unit));
  if (parameter.unit == "Hz" && parameter.min > 0)
    statements.emplace_back("lv2:portProperty pprops:logarithmic");
  return statements;
}

}  // namespace

std::string format_manifest(std::string_view name) {
  return fmt::format(R"(@prefix lv2: <http://lv2plug.in/ns/lv2core#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .

<{}>
  a lv2:Plugin ;
  lv2:binary <{}> ;
  rdfs:seeAlso <{}> .
)",
                     uri_of(name), kLibraryFile, kDescriptionFile);
}

std::string format_description(std::string_view name, const PluginPorts& ports) {
  std::vector<std::string> described;
  const auto add_port = [&](std::string_view kinds, const std::string& symbol, const std::string& port_name,
                            Statements more) {
    more.insert(more.begin(),
                {fmt::format("a {}", kinds), fmt::format("lv2:index {}", described.size()),
                 "lv2:symbol " + string_literal(symbol), "lv2:name " + string_literal(port_name)});
    described.push_back(fmt::format("[\n    {}\n  ]", fmt::join(more, " ;\n    ")));
  };
  const Statements side_chain{"lv2:portProperty lv2:isSideChain , lv2:connectionOptional"};
  for (const AudioPort& port : ports.inputs)
    add_port("lv2:InputPort , lv2:AudioPort", port.symbol, port.name,
             port.is_side_chain ? side_chain : Statements{});
  for (const AudioPort& port : ports.outputs)
    add_port("lv2:OutputPort , lv2:AudioPort", port.symbol, port.name, {});
  for (const auto& [symbol, parameter] : ports.controls)
    add_port("lv2:InputPort , lv2:ControlPort", symbol, parameter.name, control_statements(parameter));
  add_port("lv2:OutputPort , lv2:ControlPort", ports.latency_symbol, "latency",
           {"lv2:designation lv2:latency",
            "lv2:portProperty lv2:reportsLatency , lv2:integer , pprops:notOnGUI", "units:unit units:frame"});

  return fmt::format(R"(@prefix doap: <http://usefulinc.com/ns/doap#> .
@prefix lv2: <http://lv2plug.in/ns/lv2core#> .
@prefix pprops: <http://lv2plug.in/ns/ext/port-props#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix units: <http://lv2plug.in/ns/extensions/units#> .

<{}>
  a lv2:Plugin ;
  doap:name {} ;
  lv2:optionalFeature lv2:hardRTCapable ;
  lv2:port {} .
)",
                     uri_of(name), string_literal(name), fmt::join(described, " , "));
}

}  // namespace pl::plugin
