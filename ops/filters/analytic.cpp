#include <fmt/format.h>

#include "engine/error.h"
#include "ops/filters/design/windowed_sinc.h"
#include "ops/filters/fir.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/chain.h"
#include "ops/spec/signal_attributes.h"
#include "ops/time/crop.h"
#include "ops/time/pad.h"

namespace pl {
namespace {

NodeId build_analytic(NodeRequest& request) {
  const Frames size = read_frames_or_seconds(request, "size");
  if (size % 2 == 0) {
    throw Error(fmt::format("'size' is {}, and an even count of taps has no centre", size),
                fmt::format("use {}", size + 1));
  }
  // A centred filter is a causal one, read later.
  Chain imaginary(request);
  imaginary.then(make_pad({.after = size / 2}))
      .then(make_fir(Tensor({size}, hilbert_taps(size))))
      .then(make_crop(size / 2, 0));
  const Shape channels = request.input_shape().empty() ? Shape{1} : request.input_shape();
  const Shape column = concatenated(channels, Shape{1});
  const Tensor pairs =
      concatenate({positions(column), positions(column, element_count(channels))}, std::ssize(channels));
  return request.add(make_remap(pairs), {request.inputs[0], imaginary.last()});
}

}  // namespace

void add_analytic_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "analytic",
       .summary = "The signal and its Hilbert transform, as frames of [channels, 2] for `magnitude`.",
       .time_rule = "window",
       .attributes = {{.name = "size",
                       .kind = AttributeKind::Integer,
                       .doc = "An odd count of taps. It is accurate from 3 x rate / size Hz upwards.",
                       .fallback = "255",
                       .minimum = 3}},
       .build = build_analytic});
}

}  // namespace pl
