#include <fmt/format.h>

#include <numbers>

#include "engine/error.h"
#include "ops/filters/design/sections.h"
#include "ops/filters/direct_form.h"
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

Section design_equaliser(const NodeRequest& request, const std::string& design, const std::string& named) {
  forbid(request, {"type", "order", "ripple", "attenuation"}, named);
  const double frequency = read_frequencies(request, 1).front();
  if (design == "notch") {
    forbid(request, {"gain"}, named);
    const double q = read_positive(request, "q", 30);
    if (frequency / q >= 0.5) throw Error("the notch would be wider than half the rate", "use a larger 'q'");
    return notch(frequency, q);
  }
  require(request, {"gain"}, "give the boost or cut in dB");
  const auto shape = design == "peaking" ? peaking : design == "lowshelf" ? low_shelf : high_shelf;
  return shape(frequency, read_positive(request, "q", 1 / std::numbers::sqrt2), request.get<double>("gain"));
}

std::vector<Section> design_sections(const NodeRequest& request) {
  require(request, {"frequency"}, "give 'sos', 'b' and 'a', or a design's 'frequency' in Hz");
  const auto design = request.get_or<std::string>("design", "butterworth");
  const std::string named = fmt::format("the design \"{}\"", design);
  if (design != "butterworth" && !design.starts_with("chebyshev"))
    return {design_equaliser(request, design, named)};

  forbid(request, {"q", "gain"}, named);
  if (design != "chebyshev1") forbid(request, {"ripple"}, named);
  if (design != "chebyshev2") forbid(request, {"attenuation"}, named);
  constexpr Index kHighestOrder = 32;
  const auto order = request.get_or<Index>("order", 2);
  if (order > kHighestOrder) {
    throw Error(fmt::format("'order' is {}", order),
                fmt::format("use at most {}, or a 'fir'", kHighestOrder));
  }
  const Band band = read_band(request);
  if (design == "chebyshev1") return chebyshev1(band, order, read_positive(request, "ripple", 1));
  if (design == "chebyshev2") return chebyshev2(band, order, read_positive(request, "attenuation", 40));
  return butterworth(band, order);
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
  std::vector<Section> sections = request.has("sos") ? read_sos(request) : design_sections(request);
  const bool starts_steady = request.get<std::string>("initial") == "steady";
  check_stable(sections, starts_steady);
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
             .choices = {"butterworth", "chebyshev1", "chebyshev2", "notch", "peaking", "lowshelf",
                         "highshelf"}},
            band_type_attribute(),
            {.name = "order",
             .kind = Integer,
             .doc = "Of a Butterworth or Chebyshev design; by default 2. A band doubles it.",
             .minimum = 1},
            {.name = "frequency",
             .kind = Numbers,
             .doc = "The edge or centre in Hz, or a band's [low, high]."},
            {.name = "ripple",
             .kind = Number,
             .doc = "The passband ripple of \"chebyshev1\" in dB; by default 1."},
            {.name = "attenuation",
             .kind = Number,
             .doc = "How far down the stopband of \"chebyshev2\" is, in dB; by default 40."},
            {.name = "q",
             .kind = Number,
             .doc = "The sharpness of a notch (by default 30), or of a peak or shelf (0.707)."},
            {.name = "gain", .kind = Number, .doc = "The boost or cut of a peak or shelf, in dB."},
            {.name = "initial",
             .kind = Text,
             .doc =
                 "\"steady\" starts as if the first frame had always been there, so an offset does not ring.",
             .fallback = R"("zero")",
             .choices = {"zero", "steady"}}},
       .build = build_iir});
}

}  // namespace pl
