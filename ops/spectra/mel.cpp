#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/error.h"
#include "ops/conv/conv.h"
#include "ops/filters/design/windowed_sinc.h"
#include "ops/math/reduce.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spectra/fft.h"
#include "ops/spectra/mel_bank.h"
#include "ops/spectra/stft.h"
#include "ops/spectra/transform_source.h"

namespace pl {
namespace {

using std::numbers::pi;

/// As in Kaldi, zero or less counts down from half the rate.
double upper_edge(const NodeRequest& request, double rate) {
  const double high = request.get_or("high", 0.0);
  return high > 0 ? high : rate / 2 + high;
}

NodeId build_mel(NodeRequest& request) {
  const auto [size, rate] = find_transform(request);
  const MelBank bank{
      request.get<Index>("bins"), request.get<double>("low"), upper_edge(request, rate),
      request.get<std::string>("scale") == "htk" ? MelBank::Scale::Htk : MelBank::Scale::Slaney,
      request.get<bool>("normalize")};
  return request.add(make_designed_dense(request.input_shape(), bank.weights(size, rate)), request.inputs);
}

/// What Kaldi does to each window before its transform: removes the mean, emphasises, and tapers.
void condition_windows(Chain& chain, Index size) {
  constexpr double kPreemphasis = 0.97;
  const Shape shape = chain.shape();
  const Index axis = std::ssize(shape) - 1;
  chain.then(Binary::Sub, Chain(chain).then(make_reduce(Reduction::Mean, axis, axis + 1)));

  Shape before(size);
  Tensor povey({size}, DType::Float64);
  const WindowFunction hann = window_named("hann");
  for (Index i = 0; i < size; ++i) {
    before[i] = std::max<Index>(i - 1, 0);
    povey.set(i, std::pow(hann(static_cast<double>(i) / static_cast<double>(size - 1)), 0.85));
  }
  chain.then(
      Binary::Sub,
      Chain(chain).then(make_remap(take(positions(shape), axis, before))).then(Binary::Mul, kPreemphasis));
  chain.then(Binary::Mul, povey);
}

Chain fbank(const NodeRequest& request) {
  const double rate = input_rate(request);
  if (rate > 1e15) throw Error(fmt::format("its input has {} frames a second", rate), "give it audio");
  const Index size = request.get_or("size", static_cast<Index>(rate * 25 / 1000));
  const Index hop = request.get_or("hop", static_cast<Index>(rate * 10 / 1000));
  const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  const Index bins = request.get<Index>("bins");
  if (hop < 1 || size < 3) {
    throw Error(fmt::format("its input has only {} frames a second", rate),
                "give it audio, or set 'size' and 'hop'");
  }
  const OpPtr fft = make_real_fft(padded);
  const MelBank bank{bins, request.get<double>("low"), upper_edge(request, rate), MelBank::Scale::Kaldi};

  Chain chain(request);
  cut_into_windows(chain, size, hop);
  condition_windows(chain, size);
  take_magnitude(chain.then(fft), 2);
  return chain.then(make_designed_dense(chain.shape(), bank.weights(padded, rate)))
      .then(Binary::Max, std::numeric_limits<float>::epsilon())
      .then({Unary::Kind::Log});
}

NodeId build_mfcc(NodeRequest& request) {
  const Index bins = request.get<Index>("bins");
  const Index count = request.get<Index>("coefficients");
  const double lifter = request.get<double>("lifter");
  if (count > bins) {
    throw Error(fmt::format("{} coefficients cannot be made from {} mel bins", count, bins),
                "use fewer 'coefficients', or more 'bins'");
  }
  Chain chain = fbank(request);
  // The orthonormal DCT-II, with the lifter folded in.
  Tensor matrix({count, bins}, DType::Float64);
  const auto n = static_cast<double>(bins);
  for (Index row = 0; row < count; ++row) {
    const auto k = static_cast<double>(row);
    const double scale =
        std::sqrt((row == 0 ? 1 : 2) / n) * (lifter == 0 ? 1 : 1 + lifter / 2 * std::sin(pi * k / lifter));
    for (Index bin = 0; bin < bins; ++bin) {
      matrix.set(row * bins + bin, scale * std::cos(pi * k * (static_cast<double>(bin) + 0.5) / n));
    }
  }
  return chain.then(make_designed_dense(chain.shape(), matrix)).last();
}

}  // namespace

void add_mel_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  const Attribute high{
      .name = "high",
      .kind = Number,
      .doc = "The upper edge in Hz; by default half the rate. Zero or less counts down from there."};
  table.push_back(
      {.name = "mel",
       .summary = "Sums a spectrum's magnitudes into triangular mel bands.",
       .time_rule = "framewise",
       .attributes =
           {{.name = "bins", .kind = Integer, .doc = "The count of bands.", .required = true, .minimum = 1},
            {.name = "low", .kind = Number, .doc = "The lower edge in Hz.", .fallback = "0", .minimum = 0},
            high,
            {.name = "scale",
             .kind = Text,
             .doc = "torchaudio's default is \"htk\", and librosa's \"slaney\".",
             .fallback = R"("htk")",
             .choices = {"htk", "slaney"}},
            {.name = "normalize",
             .kind = Boolean,
             .doc = "Whether each band has an area of 1, as in librosa.",
             .fallback = "false"},
            spectrum_rate_attribute()},
       .build = build_mel});

  std::vector<Attribute> kaldi{
      {.name = "bins", .kind = Integer, .doc = "The count of mel bands.", .fallback = "23", .minimum = 1},
      {.name = "size", .kind = Integer, .doc = "The frames in each window; by default 25 ms.", .minimum = 3},
      {.name = "hop",
       .kind = Integer,
       .doc = "The frames from one window to the next; by default 10 ms.",
       .minimum = 1},
      {.name = "low", .kind = Number, .doc = "The lower edge in Hz.", .fallback = "20", .minimum = 0},
      high};
  table.push_back({.name = "fbank",
                   .summary = "Log mel energies of audio, with Kaldi's defaults and no dither.",
                   .time_rule = "window",
                   .attributes = kaldi,
                   .build = [](NodeRequest& request) { return fbank(request).last(); }});
  kaldi.push_back({.name = "coefficients",
                   .kind = Integer,
                   .doc = "How many to keep, from the zeroth on.",
                   .fallback = "13",
                   .minimum = 1});
  kaldi.push_back({.name = "lifter",
                   .kind = Number,
                   .doc = "Kaldi's cepstral lifter; 0 for none.",
                   .fallback = "22",
                   .minimum = 0});
  table.push_back(
      {.name = "mfcc",
       .summary = "Mel-frequency cepstral coefficients of audio: `fbank`, then a cosine transform.",
       .time_rule = "window",
       .attributes = kaldi,
       .build = build_mfcc});
}

}  // namespace pl
