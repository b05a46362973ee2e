#include "ops/spectra/stft.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "ops/filters/design/windowed_sinc.h"
#include "ops/math/reduce.h"
#include "ops/shape/rearrange.h"
#include "ops/spectra/fft.h"
#include "ops/time/crop.h"
#include "ops/time/framing.h"
#include "ops/time/overlap_add.h"
#include "ops/time/pad.h"

namespace pl {
namespace {

Frames read_hop(const NodeRequest& request) {
  return request.get_or("hop", std::max<Index>(request.get<Index>("size") / 4, 1));
}

/// Periodic, and in the middle of the transform.
std::vector<double> read_window(const NodeRequest& request) {
  const Index size = request.get<Index>("size");
  const Index length = request.get_or("window_size", size);
  if (length > size) {
    throw Error(fmt::format("'window_size' is {}, and 'size' only {}", length, size),
                "use a window no longer than the transform");
  }
  const std::vector<double> weights =
      periodic_window(window_named(request.get<std::string>("window")), length);
  std::vector<double> window(size);
  std::copy(weights.begin(), weights.end(), window.begin() + (size - length) / 2);
  return window;
}

NodeId build_stft(NodeRequest& request) {
  const Index size = request.get<Index>("size");
  const OpPtr fft = make_real_fft(size);
  Chain chain(request);
  if (request.get<bool>("center")) chain.then(make_pad({size / 2, size / 2, PadMode::Reflect}));
  cut_into_windows(chain, size, read_hop(request));
  return chain.then(Binary::Mul, Tensor({size}, read_window(request))).then(fft).last();
}

NodeId build_istft(NodeRequest& request) {
  const Index size = request.get<Index>("size");
  const Frames hop = read_hop(request);
  Chain chain(request);
  // A model may have left axes of size 1 around a spectrum.
  if (without_unit_axes(chain.shape()) == Shape{size / 2 + 1, 2}) chain.then(make_reshape({size / 2 + 1, 2}));
  chain.then(make_inverse_real_fft(size));
  chain.then(make_overlap_add(read_window(request), hop));
  const Frames padding = request.get<bool>("center") ? size / 2 : 0;
  return chain.then(make_crop(padding, padding + round_up(size, hop) - size)).last();
}

double read_power(const NodeRequest& request) {
  const double power = request.get<double>("power");
  if (power <= 0) throw Error(fmt::format("'power' is {}", power), "use 1 for amplitudes, or 2 for powers");
  return power;
}

NodeId build_magnitude(NodeRequest& request) {
  Chain chain(request);
  if (chain.shape().empty() || chain.shape().back() != 2) {
    throw Error(
        fmt::format("its input's frames are {}, not complex numbers [..., 2]", to_string(chain.shape())),
        "put it after 'stft'; for real numbers, use 'abs' or 'norm'");
  }
  take_magnitude(chain, read_power(request));
  return chain.last();
}

NodeId build_decibels(NodeRequest& request) {
  const double per_neper = 20 / read_power(request) / std::log(10.);
  const double reference = request.get<double>("reference");
  if (reference <= 0) throw Error(fmt::format("'reference' is {}", reference), "use a number above zero");
  Chain chain(request);
  chain.then({Unary::Kind::Abs}).then({Unary::Kind::Log}).then(Binary::Mul, per_neper);
  if (reference != 1) chain.then(Binary::Sub, per_neper * std::log(reference));
  return chain.then(Binary::Max, request.get<double>("floor")).last();
}

}  // namespace

Attribute window_attribute() {
  return {.name = "window",
          .kind = AttributeKind::Text,
          .doc = "A periodic window.",
          .fallback = R"("hann")",
          .choices = window_names()};
}

void cut_into_windows(Chain& chain, Frames size, Frames hop) {
  const Shape channels = chain.shape();
  chain.then(make_frame({.taps = size, .stride = hop}));
  if (element_count(channels) == 1) {
    chain.then(make_reshape({size}));
    return;
  }
  Shape order = identity_order(std::ssize(channels) + 1);
  std::rotate(order.begin(), order.begin() + 1, order.end());
  chain.then(make_transpose(chain.shape(), order));
}

void take_magnitude(Chain& chain, double power) {
  Shape shape = chain.shape();
  const Index rank = std::ssize(shape);
  if (rank > 1) {
    shape.pop_back();
  } else {
    shape = {1};
  }
  chain.then({Unary::Kind::Square})
      .then(make_reduce(Reduction::Sum, rank - 1, rank))
      .then(make_reshape(shape));
  if (power == 1) {
    chain.then({Unary::Kind::Sqrt});
  } else if (power != 2) {
    chain.then(Binary::Pow, power / 2);
  }
}

void add_stft_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  const std::vector<Attribute> attributes{
      {.name = "size",
       .kind = Integer,
       .doc = "The frames in each transform: PyTorch's n_fft.",
       .required = true,
       .minimum = 1},
      {.name = "hop",
       .kind = Integer,
       .doc = "The frames from one transform to the next; by default size / 4.",
       .minimum = 1},
      window_attribute(),
      {.name = "window_size",
       .kind = Integer,
       .doc = "A window shorter than `size`: PyTorch's win_length.",
       .minimum = 1},
      {.name = "center",
       .kind = Boolean,
       .doc = "Whether the signal is mirrored by size / 2 at each end, so that spectrum t is centred on "
              "frame t * hop.",
       .fallback = "true"}};
  table.push_back(
      {.name = "stft",
       .summary = "The short-time Fourier transform: frames of [bins, 2], or [channels, bins, 2].",
       .time_rule = "window",
       .attributes = attributes,
       .build = build_stft});
  table.push_back({.name = "istft",
                   .summary = "The inverse of `stft` with the same attributes.",
                   .time_rule = "expand",
                   .attributes = attributes,
                   .build = build_istft});
  table.push_back({.name = "magnitude",
                   .summary = "The absolute value of complex numbers: [bins, 2] becomes [bins].",
                   .time_rule = "framewise",
                   .attributes = {{.name = "power",
                                   .kind = Number,
                                   .doc = "The exponent: 2 gives a power spectrum.",
                                   .fallback = "1"}},
                   .build = build_magnitude});
  table.push_back(
      {.name = "decibels",
       .summary = "20 log10(|x| / reference), or for powers 10 log10.",
       .time_rule = "framewise",
       .attributes =
           {{.name = "power",
             .kind = Number,
             .doc = "1 if the input is an amplitude, and 2 if it is a power.",
             .fallback = "1"},
            {.name = "reference", .kind = Number, .doc = "The input that is 0 dB.", .fallback = "1"},
            {.name = "floor", .kind = Number, .doc = "The least output, in dB.", .fallback = "-100"}},
       .build = build_decibels});
}

}  // namespace pl
