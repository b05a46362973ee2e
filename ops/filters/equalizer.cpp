#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/error.h"
#include "ops/filters/design/apo_text.h"
#include "ops/filters/sos_filter.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

CountedVector<EqualizerBand> read_equalizer(const NodeRequest& request, Index channels) {
  const double rate = input_rate(request);
  if (request.has("file")) {
    forbid(request, {"filters"}, "'file'");
    const auto& path = request.get<std::string>("file");
    return at_place(path, [&] { return read_apo_text(request.read_file(path), rate, channels); });
  }
  require(request, {"filters"}, "give it, or a 'file'");
  const std::string text =
      fmt::format("{}", fmt::join(request.get<std::vector<std::string>>("filters"), "\n"));
  return at_place("'filters'", [&] { return read_apo_text(text, rate, channels); });
}

NodeId add_bands(const NodeRequest& request, NodeId input, std::span<const EqualizerBand> bands,
                 Index channel) {
  std::vector<Section> sections;
  for (const auto& [section, channels] : bands) {
    spend_work(cost::kObject + static_cast<double>(channels.size()));
    if (channels.empty() || std::find(channels.begin(), channels.end(), channel) != channels.end())
      sections.push_back(section);
  }
  return sections.empty() ? input : request.add(make_sos_filter(std::move(sections)), {input});
}

NodeId build_equalizer(NodeRequest& request) {
  const Shape shape = request.input_shape();
  const Index channels = element_count(shape);
  const CountedVector<EqualizerBand> bands = read_equalizer(request, channels);
  if (std::all_of(bands.begin(), bands.end(),
                  [](const EqualizerBand& band) { return band.channels.empty(); }))
    return add_bands(request, request.inputs[0], bands, 0);
  std::vector<NodeId> parts;
  for (Index channel = 0; channel < channels; ++channel) {
    const NodeId alone = request.add(make_remap(positions({1}, channel)), request.inputs);
    parts.push_back(add_bands(request, alone, bands, channel));
  }
  return request.add(make_remap(positions(shape)), parts);
}

}  // namespace

void add_equalizer_ops(std::vector<OpSpec>& table) {
  table.push_back({.name = "equalizer",
                   .summary = "A parametric equaliser, from Equalizer APO's text as AutoEq and REW write it.",
                   .time_rule = "recurrent",
                   .attributes = {{.name = "file",
                                   .kind = AttributeKind::File,
                                   .doc = "The text file, such as AutoEq's ParametricEQ.txt."},
                                  {.name = "filters",
                                   .kind = AttributeKind::Names,
                                   .doc = "In place of `file`: the text itself, or a list of its lines."}},
                   .build = build_equalizer});
}

}  // namespace pl
