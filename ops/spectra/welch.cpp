// Power spectra, and the power in bands of them.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "engine/error.h"
#include "ops/conv/conv.h"
#include "ops/conv/pool.h"
#include "ops/filters/design/windowed_sinc.h"
#include "ops/math/reduce.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spectra/fft.h"
#include "ops/spectra/stft.h"
#include "ops/spectra/transform_source.h"
#include "ops/time/global_pool.h"

namespace pl {
namespace {

/// Takes each segment's mean off it, and if `is_linear` its least-squares slope too.
void detrend(Chain& chain, Index size, bool is_linear) {
  const Index axis = std::ssize(chain.shape()) - 1;
  chain.then(Binary::Sub, Chain(chain).then(make_reduce(Reduction::Mean, axis, axis + 1)));
  if (!is_linear || size == 1) return;
  const auto n = static_cast<double>(size);
  Tensor unit_ramp({size}, DType::Float64);
  for (Index i = 0; i < size; ++i)
    unit_ramp.set(i, (static_cast<double>(i) - (n - 1) / 2) / std::sqrt(n * (n * n - 1) / 12));
  Chain trend(chain);
  trend.then(Binary::Mul, unit_ramp).then(make_reduce(Reduction::Sum, axis, axis + 1));
  chain.then(Binary::Sub, trend.then(Binary::Mul, unit_ramp));
}

/// What turns squared magnitudes into a one-sided spectrum, where a bin also stands for its mirror image.
Tensor bin_scales(const NodeRequest& request, const std::vector<double>& window) {
  const Index size = std::ssize(window);
  const double whole =
      request.get<std::string>("scaling") == "density"
          ? input_rate(request) * std::inner_product(window.begin(), window.end(), window.begin(), 0.)
          : std::pow(std::accumulate(window.begin(), window.end(), 0.), 2);
  Tensor scales({size / 2 + 1}, DType::Float64);
  for (Index k = 0; k < scales.size(); ++k) scales.set(k, (k == 0 || 2 * k == size ? 1 : 2) / whole);
  return scales;
}

NodeId build_welch(NodeRequest& request) {
  const Index size = request.get<Index>("size");
  const OpPtr fft = make_real_fft(size);
  const std::vector<double> window = periodic_window(window_named(request.get<std::string>("window")), size);
  Chain chain(request);
  cut_into_windows(chain, size, request.get_or("hop", size - size / 2));
  if (const auto& trend = request.get<std::string>("detrend"); trend != "none")
    detrend(chain, size, trend == "linear");
  take_magnitude(chain.then(Binary::Mul, Tensor({size}, window)).then(fft), 2);

  const Shape shape = chain.shape();
  chain.then(make_reshape({element_count(shape)}));
  if (!request.has("averages")) {
    chain.then(make_global_pool(Reduction::Mean));
  } else if (const Index averages = request.get<Index>("averages"); averages > 1) {
    chain.then(make_pool({PoolParams::Kind::Average, {{.taps = averages, .stride = averages}}}));
  }
  return chain.then(make_reshape(shape)).then(Binary::Mul, bin_scales(request, window)).last();
}

NodeId build_band_power(NodeRequest& request) {
  const auto [size, rate] = find_transform(request);
  const double width = rate / static_cast<double>(size);
  const Index bins = request.input_shape().back();
  // An edge that is a bin's frequency but for rounding counts as that frequency.
  const auto first_bin_from = [&](double hertz) {
    return static_cast<Index>(std::min(std::ceil(hertz / width - 1e-9), static_cast<double>(bins)));
  };
  const auto& edges = request.get<std::vector<double>>("bands");
  Tensor matrix({std::ssize(edges) / 2, bins}, DType::Float64);
  for (Index band = 0; band < matrix.shape()[0]; ++band) {
    const double low = edges[2 * band], high = edges[2 * band + 1];
    if (first_bin_from(low) >= first_bin_from(high)) {
      throw Error(
          fmt::format("no bin lies from {} up to {} Hz: they are {:.4g} Hz apart, and end at {:.6g} Hz", low,
                      high, width, width * static_cast<double>(bins - 1)),
          "widen or move the band, or give the spectrum a larger 'size'");
    }
    for (Index k = first_bin_from(low); k < first_bin_from(high); ++k) matrix.set(band * bins + k, width);
  }
  return request.add(make_designed_dense(request.input_shape(), matrix), request.inputs);
}

}  // namespace

void add_welch_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "welch",
       .summary = "The power spectrum, averaged over segments: frames of [bins], or [channels, bins].",
       .time_rule = "window; without `averages`, whole stream",
       .attributes = {{.name = "size",
                       .kind = Integer,
                       .doc = "The frames in a segment: SciPy's nperseg.",
                       .fallback = "256",
                       .minimum = 1},
                      {.name = "hop",
                       .kind = Integer,
                       .doc = "The frames from one segment to the next; by default size / 2.",
                       .minimum = 1},
                      window_attribute(),
                      {.name = "averages",
                       .kind = Integer,
                       .doc = "The segments in each spectrum. By default all of them, in one spectrum at the "
                              "signal's end.",
                       .minimum = 1},
                      {.name = "scaling",
                       .kind = Text,
                       .doc = "Power for each Hz, or a spectrum in which a tone reads its mean square.",
                       .fallback = R"("density")",
                       .choices = {"density", "spectrum"}},
                      {.name = "detrend",
                       .kind = Text,
                       .doc = "What is taken off each segment: its mean, a straight line, or nothing.",
                       .fallback = R"("constant")",
                       .choices = {"constant", "linear", "none"}}},
       .build = build_welch});
  table.push_back(
      {.name = "band_power",
       .summary = "The power in each band of a density: [bins] becomes [bands].",
       .time_rule = "framewise",
       .attributes =
           {{.name = "bands",
             .kind = Bands,
             .doc = "Each takes the bins from low up to but not including high, in Hz. Names become labels.",
             .required = true},
            spectrum_rate_attribute()},
       .build = build_band_power});
}

}  // namespace pl
