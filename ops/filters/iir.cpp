#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "engine/error.h"
#include "ops/filters/design/sections.h"
#include "ops/filters/direct_form.h"
#include "ops/filters/live_filter.h"
#include "ops/filters/sos_filter.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

std::vector<Section> read_sos(const NodeRequest& request) {
  forbid(request, {"design", "type", "order", "frequency", "ripple", "attenuation", "q", "gain"}, "'sos'");
  const auto& sos = request.get<Tensor>("sos");
  if (sos.size() == 0 || sos.rank() == 0 || sos.rank() > 2 || sos.shape().back() != 6) {
    throw Error(fmt::format("'sos' is {}", to_string(sos.shape())),
                "give a row [b0, b1, b2, a0, a1, a2] for each section");
  }
  check_finite(sos, "sos");
  std::vector<Section> sections;
  for (Index i = 0; i < sos.size(); i += 6) {
    if (sos.at(i + 3) == 0) throw Error(fmt::format("a0 of section {} is zero", i / 6), "make it 1");
    sections.push_back(
        Section::of(sos.at(i), sos.at(i + 1), sos.at(i + 2), sos.at(i + 3), sos.at(i + 4), sos.at(i + 5)));
  }
  return sections;
}

double read_positive(const NodeRequest& request, std::string_view attribute, double fallback) {
  const double value = request.get_or(attribute, fallback);
  if (value <= 0) throw Error(fmt::format("'{}' is {}", attribute, value), "use a number above zero");
  return value;
}

/// In the order of IirDesign::Family.
const std::vector<std::string>& design_names() {
  static const std::vector<std::string> names{"butterworth", "chebyshev1", "chebyshev2", "linkwitz_riley",
                                              "notch",       "peaking",    "lowshelf",   "highshelf",
                                              "allpass",     "resonant"};
  return names;
}

void read_single_section(const NodeRequest& request, IirDesign& design, const std::string& named) {
  using enum IirDesign::Family;
  if (design.family != Resonant) forbid(request, {"type"}, named);
  if (design.family != Allpass) forbid(request, {"order"}, named);
  if (design.order > 2)
    throw Error(fmt::format("'order' is {}", design.order), "use 1 or 2, or several nodes");
  if (design.order == 1) forbid(request, {"q"}, "an 'order' of 1");
  const double frequency = read_frequencies(request, 1).front();
  design.band = {read_band_type(request), frequency, frequency};
  design.q = read_positive(request, "q", design.family == Notch ? 30 : 1 / std::numbers::sqrt2);
  if (design.family == Notch && frequency / design.q >= 0.5)
    throw Error("the notch would be wider than half the rate", "use a larger 'q'");
  if (design.family != Peaking && design.family != LowShelf && design.family != HighShelf)
    return forbid(request, {"gain"}, named);
  require(request, {"gain"}, "give the boost or cut in dB");
  design.gain = request.get<double>("gain");
}

IirDesign read_design(const NodeRequest& request) {
  using enum IirDesign::Family;
  require(request, {"frequency"}, "give 'sos', 'b' and 'a', or a design's 'frequency' in Hz");
  const std::vector<std::string>& names = design_names();
  const auto name = std::find(names.begin(), names.end(), request.get_or("design", names.front()));
  const std::string named = fmt::format("the design \"{}\"", *name);
  IirDesign design{static_cast<IirDesign::Family>(name - names.begin())};
  design.order = request.get_or<Index>("order", design.family == LinkwitzRiley ? 4 : 2);
  if (design.family != Chebyshev1) forbid(request, {"ripple"}, named);
  if (design.family != Chebyshev2) forbid(request, {"attenuation"}, named);
  if (design.family > LinkwitzRiley) {
    read_single_section(request, design, named);
    return design;
  }
  forbid(request, {"q", "gain"}, named);
  if (design.order > IirDesign::kHighestOrder) {
    throw Error(fmt::format("'order' is {}", design.order),
                fmt::format("use at most {}, or a 'fir'", IirDesign::kHighestOrder));
  }
  if (design.family == LinkwitzRiley && design.order % 2 != 0)
    throw Error(fmt::format("'order' is {}, and {} has an even one", design.order, named), "use 2, 4 or 8");
  design.band = read_band(request);
  design.ripple = design.family == Chebyshev2 ? read_positive(request, "attenuation", 40)
                                              : read_positive(request, "ripple", 1);
  return design;
}

/// Poles on the unit circle pass: an integrator has one.
void check_stable(const std::vector<Section>& sections, bool starts_steady) {
  constexpr double kRounding = 1e-14;
  for (std::size_t i = 0; i < sections.size(); ++i) {
    const Section& s = sections[i];
    if (!(s.a2 <= 1 + kRounding && std::abs(s.a1) <= 1 + s.a2 + kRounding && std::isfinite(s.b0))) {
      throw Error(fmt::format("section {} is unstable, with a1 = {} and a2 = {}", i, s.a1, s.a2),
                  "give rows of [b0, b1, b2, a0, a1, a2] with SciPy's signs, or a less extreme design");
    }
    if (starts_steady && 1 + s.a1 + s.a2 <= 0) {
      throw Error(fmt::format("section {} integrates, so it has no steady state", i), "remove 'initial'");
    }
  }
}

std::vector<double> read_polynomial(const NodeRequest& request, std::string_view attribute) {
  const auto& coefficients = request.get<Tensor>(attribute);
  if (coefficients.size() == 0 || without_unit_axes(coefficients.shape()).size() > 1) {
    throw Error(fmt::format("'{}' is {}", attribute, to_string(coefficients.shape())),
                "give one list of coefficients");
  }
  check_finite(coefficients, attribute);
  return coefficients.to_vector();
}

NodeId build_direct_form(NodeRequest& request) {
  require(request, {"b", "a"}, "give both 'b' and 'a', as for SciPy's lfilter");
  forbid(request, {"sos", "design", "type", "order", "frequency", "ripple", "attenuation", "q", "gain"},
         "'b' and 'a'");
  return request.add(make_direct_form(read_polynomial(request, "b"), read_polynomial(request, "a"),
                                      request.get<std::string>("initial") == "steady"),
                     request.inputs);
}

NodeId build_iir(NodeRequest& request) {
  if (request.has("b") || request.has("a")) return build_direct_form(request);
  const IirDesign design = request.has("sos") ? IirDesign() : read_design(request);
  std::vector<Section> sections = request.has("sos") ? read_sos(request) : design.sections();
  const bool starts_steady = request.get<std::string>("initial") == "steady";
  check_stable(sections, starts_steady);
  if (!request.live.empty()) return add_live_filter(request, design, starts_steady);
  return request.add(make_sos_filter(std::move(sections), starts_steady), request.inputs);
}

}  // namespace

void add_iir_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "iir",
       .summary = "A recursive filter, computed in float64.",
       .time_rule = "recurrent",
       .attributes =
           {{.name = "sos",
             .kind = Tensor,
             .doc = "A row [b0, b1, b2, a0, a1, a2] for each section, as in SciPy."},
            {.name = "b", .kind = Tensor, .doc = "In place of `sos`: the numerator, as for SciPy's lfilter."},
            {.name = "a", .kind = Tensor, .doc = "The denominator that goes with `b`."},
            {.name = "design",
             .kind = Text,
             .doc = "In place of `sos`; by default \"butterworth\".",
             .choices = design_names()},
            band_type_attribute(),
            {.name = "order",
             .kind = Integer,
             .doc = "By default 2, or for \"linkwitz_riley\" 4. A band doubles it.",
             .minimum = 1},
            {.name = "frequency",
             .kind = Numbers,
             .doc = "The edge or centre in Hz, or a band's [low, high].",
             .may_be_live = true},
            {.name = "ripple",
             .kind = Number,
             .doc = "The passband ripple of \"chebyshev1\" in dB; by default 1."},
            {.name = "attenuation",
             .kind = Number,
             .doc = "How far down the stopband of \"chebyshev2\" is, in dB; by default 40."},
            {.name = "q",
             .kind = Number,
             .doc = "The sharpness of a notch (by default 30), or of another single section (0.707).",
             .may_be_live = true},
            {.name = "gain",
             .kind = Number,
             .doc = "The boost or cut of a peak or shelf, in dB.",
             .may_be_live = true},
            {.name = "glide",
             .kind = Number,
             .doc =
                 "The time constant in seconds with which it follows a live parameter, so as not to click.",
             .fallback = "0.01",
             .minimum = 0},
            {.name = "initial",
             .kind = Text,
             .doc =
                 "\"steady\" starts as if the first frame had always been there, so an offset does not ring.",
             .fallback = R"("zero")",
             .choices = {"zero", "steady"}}},
       .build = build_iir});
}

}  // namespace pl
