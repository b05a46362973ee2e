// Attention and RotaryEmbedding, each written out in the plain ops that a model would otherwise use. The
// lowering then finds the band in them as it does in any other spelling.

#include <cmath>

#include "config/lowering/attention/scores.h"
#include "config/lowering/attention/softmax.h"
#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "config/onnx/operators/indexing.h"

namespace pl::onnx {
namespace {

/// [batch, heads, frames, depth], from that or from [batch, frames, heads x depth].
Value split_heads(const Operands& in, const Value& x, std::string_view count) {
  if (x.rank() == 4) return x;
  require(x.rank() == 3, "an input has neither 3 axes nor 4");
  const Index heads = in.integer(count);
  require(heads > 0, "it has no heads");
  return transpose(reshape(x, {x.dimension(0), x.dimension(1), static_cast<double>(heads), 1}, 3),
                   {0, 2, 1, 3});
}

Value join_heads(const Value& x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.dimension(0), x.dimension(2), 1}, 2);
}

/// Repeats each head of keys or values for the queries that share it.
Value repeat_heads(const Value& x, Index heads) {
  require(!x.has_time_on(1) && x.shape[1] > 0 && heads % x.shape[1] == 0,
          "its heads of keys do not divide those of queries");
  CountedVector<Index> sources(heads);
  for (Index head = 0; head < heads; ++head) sources[head] = head / (heads / x.shape[1]);
  return take(x, 1, sources);
}

Value hide_unless(const Value& seen, const Value& scores) {
  return where(seen, scores, scores.builder->scalar(-kUnbounded, scores.element));
}

Value with_given_mask(const Value& scores, Value mask) {
  const bool is_boolean = mask.element == Element::Bool;
  const Index last = mask.rank() - 1;
  require(last >= 0, "its mask is a scalar");
  if (!scores.has_time_on(3) && mask.shape[last] < scores.shape[3]) {
    const Value fill = mask.builder->scalar(is_boolean ? 0 : -kUnbounded, mask.element);
    mask =
        pad(mask, last, 0, static_cast<double>(scores.shape[3] - mask.shape[last]), PadMode::Constant, fill);
  }
  return is_boolean ? hide_unless(mask, scores) : scores + mask;
}

/// The masks that the node's attributes and its count of valid keys ask for.
Value with_own_masks(const Operands& in, Value scores) {
  Builder& builder = in.builder;
  const Value key = positions_along(scores, 3);
  Value query = positions_along(scores, 2);
  if (in.has(4)) query = query + builder.from_lengths({in[4].dimension(2)}, {});
  if (in.has(6)) {
    const Value valid = reshape(in[6], {1, 1, 1, 1}, 0);
    scores = hide_unless(apply(Binary::Less, key, valid), scores);
    if (!in.has(4)) query = query + valid - builder.from_lengths({scores.dimension(2)}, {});
  }
  const Index left = in.integer("left_window_size", -1);
  const Index right = in.flag("is_causal") ? 0 : in.integer("right_window_size", -1);
  if (left >= 0)
    scores = hide_unless(apply(Binary::LessOrEqual, query - static_cast<double>(left), key), scores);
  if (right >= 0)
    scores = hide_unless(apply(Binary::LessOrEqual, key, query + static_cast<double>(right)), scores);
  return scores;
}

/// A softmax over the keys, in which a query that sees none has weights of zero.
Value weights_of(const Value& scores) {
  if (scores.pairs) return softmax_of_pairs(scores, {3});
  const Value greatest = reduce(Reduction::Max, scores, {3});
  const Value powers = apply(Unary::Kind::Exp, scores - greatest);
  return where(apply(Binary::Equal, greatest, -kUnbounded), scores.builder->scalar(0, scores.element),
               powers / reduce(Reduction::Sum, powers, {3}));
}

Results attention(const Operands& in) {
  const Value queries = split_heads(in, in[0], "q_num_heads");
  const auto with_past = [&](std::size_t input, std::size_t past) {
    const Value present = split_heads(in, in[input], "kv_num_heads");
    return in.has(past) ? concat({in[past], present}, 2) : present;
  };
  const Value keys = with_past(1, 4);
  const Value values = with_past(2, 5);
  const Index heads = queries.shape[1];
  const double scale = in.number("scale", 1 / std::sqrt(static_cast<double>(queries.shape[3])));

  // The scores at each stage that the last output may ask for.
  std::vector<Value> stages{matmul(queries, transpose(repeat_heads(keys, heads), {0, 1, 3, 2})) * scale};
  const double cap = in.number("softcap", 0);
  stages.push_back(cap > 0 ? apply(Unary::Kind::Tanh, stages.back() / cap) * cap : stages.back());
  stages.push_back(with_own_masks(in, in.has(3) ? with_given_mask(stages.back(), in[3]) : stages.back()));
  stages.push_back(weights_of(stages.back()));
  const Index shown = in.integer("qk_matmul_output_mode", 0);
  require(shown >= 0 && shown < std::ssize(stages), "its qk_matmul_output_mode is unknown");

  const Value result = matmul(stages.back(), repeat_heads(values, heads));
  return {in[0].rank() == 3 ? join_heads(result) : result, keys, values, stages[shown]};
}

Results rotary_embedding(const Operands& in) {
  const Value x = split_heads(in, in[0], "num_heads");
  const Index stated = in.integer("rotary_embedding_dim", 0);
  const Index turned = stated == 0 ? x.shape[3] : stated;
  require(!x.has_time_on(3) && turned > 0 && turned % 2 == 0 && turned <= x.shape[3],
          "it cannot pair the numbers of a head");
  const auto angles = [&](const Value& table) {
    const Value rows = in.has(3) ? take_rows(table, in[3]) : table;
    require(rows.rank() == 3, "its tables have the wrong number of axes");
    return unsqueeze(part(rows, 2, 0, turned / 2), {1});
  };
  const Value cosine = angles(in[1]);
  const Value sine = angles(in[2]);

  const bool is_interleaved = in.flag("interleaved");
  const auto half = [&](Index n) {
    return is_interleaved ? slice(x, 3, static_cast<double>(n), static_cast<double>(turned), 2)
                          : part(x, 3, n * turned / 2, (n + 1) * turned / 2);
  };
  const Value first = half(0);
  const Value second = half(1);
  Value pairs = concat({first * cosine - second * sine, first * sine + second * cosine}, 3);
  if (is_interleaved) {
    CountedVector<Index> sources(turned);
    for (Index i = 0; i < turned; ++i) sources[i] = i / 2 + i % 2 * (turned / 2);
    pairs = take(pairs, 3, sources);
  }
  const Value result = turned == x.shape[3] ? pairs : concat({pairs, part(x, 3, turned, x.shape[3])}, 3);
  return in[0].rank() == 3 ? join_heads(result) : result;
}

}  // namespace

void add_attention(OperatorTable& table) {
  table["Attention"] = {"attention over a band, with a cache", attention};
  table["RotaryEmbedding"] = {kFramewise, rotary_embedding};
}

}  // namespace pl::onnx
