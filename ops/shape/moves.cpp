#include "ops/shape/moves.h"

#include <numeric>
#include <optional>

namespace pl {
namespace {

using Singles = std::span<const Moves::Single>;

/// How many of the first singles fill a row of the output from evenly spaced elements.
Index even_run(Singles singles) {
  Index count = 1;
  while (count < std::ssize(singles) && singles[count].to == singles[0].to + count &&
         singles[count].from - singles[count - 1].from == singles[1].from - singles[0].from)
    ++count;
  return count;
}

/// The strip that the first singles make, if three more rows like the first follow it.
std::optional<Moves::Strip> strip_of(Singles singles, Index count) {
  if (count < 4 || 4 * count > std::ssize(singles)) return std::nullopt;
  const Moves::Single first = singles[0];
  const Moves::Strip strip{first.to, first.from, count, singles[count].to - first.to,
                           singles[1].from - first.from};
  for (Index i = count; i < 4 * count; ++i) {
    const Index row = i / count;
    if (singles[i].to != singles[i % count].to + row * strip.to_stride ||
        singles[i].from != singles[i % count].from + row)
      return std::nullopt;
  }
  return strip;
}

void find_strips(Moves& moves) {
  std::vector<Moves::Single> others;
  for (Singles left = moves.singles; !left.empty();) {
    const Index count = even_run(left);
    if (const auto strip = strip_of(left, count)) {
      moves.strips.push_back(*strip);
      left = left.subspan(4 * count);
    } else {
      others.insert(others.end(), left.begin(), left.begin() + count);
      left = left.subspan(count);
    }
  }
  moves.singles = std::move(others);
}

}  // namespace

std::vector<Moves> plan_moves(std::span<const std::int32_t> sources, const Shape& input_sizes) {
  constexpr Index kShortestBlock = 8;
  Shape ends(input_sizes.size());
  std::partial_sum(input_sizes.begin(), input_sizes.end(), ends.begin());
  std::vector<Moves> moves(input_sizes.size());
  for (Index to = 0, count = 0; to < std::ssize(sources); to += count) {
    const Index source = sources[to];
    const auto input = std::upper_bound(ends.begin(), ends.end(), source) - ends.begin();
    const Index from = source - (ends[input] - input_sizes[input]);
    count = 1;
    while (to + count < std::ssize(sources) && sources[to + count] == source + count &&
           source + count < ends[input])
      ++count;
    if (count >= kShortestBlock) {
      moves[input].blocks.push_back({to, from, count});
      continue;
    }
    for (Index i = 0; i < count; ++i) {
      moves[input].singles.push_back(
          {static_cast<std::int32_t>(to + i), static_cast<std::int32_t>(from + i)});
    }
  }
  for (Moves& from_input : moves) find_strips(from_input);
  return moves;
}

}  // namespace pl
