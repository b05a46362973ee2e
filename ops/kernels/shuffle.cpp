#include "ops/kernels/shuffle.h"

#include <algorithm>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/shuffle.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pl::HWY_NAMESPACE {

using ShuffleTag = hn::CappedTag<float, 16>;

void shuffle(std::span<const Shuffle::Piece> pieces, const float* const* inputs, float* output) {
  const ShuffleTag d;
  const hn::RebindToSigned<ShuffleTag> integers;
  const hn::Rebind<std::int8_t, ShuffleTag> bytes;
  const auto last_lane = hn::Set(integers, kLanes<ShuffleTag> - 1);
  auto gathered = hn::Zero(d);
  // Every piece stores what it has so far. Asking which is a vector's last would be a branch that misses.
  for (const Shuffle::Piece& piece : pieces) {
    const auto lanes = hn::PromoteTo(integers, hn::LoadU(bytes, piece.lanes.data()));
    const auto moved = hn::TableLookupLanes(hn::LoadU(d, inputs[piece.input] + piece.from),
                                            hn::IndicesFromVec(d, hn::And(lanes, last_lane)));
    gathered = hn::IfThenElse(hn::RebindMask(d, hn::Lt(lanes, hn::Zero(integers))), gathered, moved);
    hn::StoreU(gathered, d, output + piece.to);
  }
}

Index shuffle_lanes() { return kLanes<ShuffleTag>; }

}  // namespace pl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "ops/kernels/dispatch.h"

namespace pl {

Shuffle plan_shuffle(std::span<const std::int32_t> sources, const Shape& input_sizes, Index most_pieces) {
  const Index lanes = PULSELINE_DISPATCH(shuffle_lanes)();
  const Index size = std::ssize(sources);
  if (size < lanes) return {};
  Shape ends(input_sizes.size());
  std::partial_sum(input_sizes.begin(), input_sizes.end(), ends.begin());
  Shuffle planned;
  for (Index done = 0; done < size; done += lanes) {
    // The last vector overlaps the one before it, so that nothing is written past the end.
    const Index to = std::min(done, size - lanes);
    const std::span wanted = sources.subspan(to, lanes);
    for (Index first = *std::min_element(wanted.begin(), wanted.end()); first != INT64_MAX;) {
      if (std::ssize(planned.pieces) >= most_pieces) return {};
      const Index input = std::upper_bound(ends.begin(), ends.end(), first) - ends.begin();
      const Index end = std::min(first + lanes, ends[input]);
      Shuffle::Piece piece{.input = static_cast<std::int32_t>(input),
                           .from = static_cast<std::int32_t>(first - (ends[input] - input_sizes[input])),
                           .to = static_cast<std::int32_t>(to)};
      Index next = INT64_MAX;
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index source = wanted[lane];
        piece.lanes[lane] = static_cast<std::int8_t>(source >= first && source < end ? source - first : -1);
        if (source >= end) next = std::min(next, source);
      }
      planned.pieces.push_back(piece);
      first = next;
    }
  }
  planned.kernel = PULSELINE_DISPATCH(shuffle);
  return planned;
}

}  // namespace pl
#endif
