#include "ops/recurrent/recurrent.h"

#include <algorithm>

#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"
#include "config/text.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

using Cell = RecurrentParams::Cell;
using Kind = Unary::Kind;

/// Every direction's activations, in one list. Those that take an alpha or a beta use up the next one.
std::vector<Unary> read_activations(const Operands& in) {
  struct Known {
    Unary function;
    int settings;
  };
  const std::map<std::string, Known> known{{"relu", {{Kind::Relu}, 0}},
                                           {"tanh", {{Kind::Tanh}, 0}},
                                           {"sigmoid", {{Kind::Sigmoid}, 0}},
                                           {"softsign", {{Kind::Softsign}, 0}},
                                           {"softplus", {{Kind::Softplus}, 0}},
                                           {"leakyrelu", {{Kind::LeakyRelu, 0.01}, 1}},
                                           {"elu", {{Kind::Elu, 1, 1}, 1}},
                                           {"hardsigmoid", {{Kind::HardSigmoid, 0.2, 0.5}, 2}},
                                           {"affine", {{Kind::Affine, 1, 0}, 2}},
                                           {"scaledtanh", {{Kind::ScaledTanh, 1, 1}, 2}},
                                           {"thresholdedrelu", {{Kind::Threshold, 1}, 1}}};
  const auto settings = [&](std::string_view name) {
    const auto* values = in.attribute<std::vector<double>>(name);
    return values != nullptr ? std::vector<double>(values->rbegin(), values->rend()) : std::vector<double>();
  };
  const auto take_next = [](std::vector<double>& left, double& setting) {
    if (left.empty()) return;
    setting = left.back();
    left.pop_back();
  };
  std::vector<double> alphas = settings("activation_alpha");
  std::vector<double> betas = settings("activation_beta");
  std::vector<Unary> functions;
  const auto* names = in.attribute<std::vector<std::string>>("activations");
  for (std::string name : names != nullptr ? *names : std::vector<std::string>()) {
    name = lower_case(name);
    require(known.contains(name), "its activation '" + name + "' is unknown");
    Unary& function = functions.emplace_back(known.at(name).function);
    if (known.at(name).settings >= 1) take_next(alphas, function.a);
    if (known.at(name).settings == 2) take_next(betas, function.b);
  }
  return functions;
}

/// One recurrent node, with its input as [steps, batch, features].
class RecurrentNode {
 public:
  RecurrentNode(const Operands& in, Cell cell)
      : in_(in),
        cell_(cell),
        gates_(cell == Cell::Lstm  ? 4
               : cell == Cell::Gru ? 3
                                   : 1),
        direction_(in.text("direction", "forward")),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        x_(steps_first(in[0])) {
    require(in[1].rank() == 3 && in[2].rank() == 3 && in[2].shape[2] > 0,
            "its weights are not three-dimensional");
    size_ = in[2].shape[2];
    require(in[2].shape == Shape{directions_, gates_ * size_, size_} && in[1].shape[0] == directions_ &&
                in[1].shape[1] == gates_ * size_,
            "its weights do not suit its direction and size");
    if (x_.has_time_on(0)) {
      if (direction_ != "forward")
        refuse_streaming("it runs backwards along time (it is " + direction_ +
                         "), so its first frame needs the clip's last");
      x_ = with_plain_time(x_);
    }
    for (const Length& steps : in.has(4) ? sequence_lengths() : Lengths()) {
      if (steps != x_.dimension(0))
        throw Error("its sequences are shorter than its input", "export the model without packed sequences");
    }
  }

  Results import() const {
    std::vector<Value> all, hidden, cells;
    for (Index direction = 0; direction < directions_; ++direction) {
      const bool reverse = direction == 1 || direction_ == "reverse";
      const Value states = run(direction, reverse);
      all.push_back(unsqueeze(part(states, 2, 0, size_), {1}));
      if (!in_.wants(1) && !in_.wants(2)) continue;
      const Value last = reverse ? part(states, 0, 0, 1) : slice(states, 0, -1, INT32_MAX);
      hidden.push_back(part(last, 2, 0, size_));
      if (in_.wants(2)) cells.push_back(part(last, 2, size_, 2 * size_));
    }
    Results results = in_.flag("layout") ? transpose(concat(all, 1), {2, 0, 1, 3}) : concat(all, 1);
    if (!hidden.empty()) results.push_back(steps_first(concat(hidden, 0)));
    if (!cells.empty()) results.push_back(steps_first(concat(cells, 0)));
    return results;
  }

 private:
  Value steps_first(const Value& x) const {
    return transpose(x, in_.flag("layout") ? Shape{1, 0, 2} : Shape{0, 1, 2});
  }

  Lengths sequence_lengths() const {
    return in_[4].has_constant_node() ? in_[4].framewise().lengths() : in_[4].lengths();
  }

  /// One direction's share of an input.
  Value share(std::size_t input, Index direction) const {
    require(in_[input].rank() >= 2, "one of its inputs has no axis for the direction");
    return squeeze(part(in_[input], 0, direction, direction + 1), {0});
  }

  RecurrentParams read_params(Index direction, const Value& bias) const {
    RecurrentParams params{.cell = cell_,
                           .weights = share(2, direction).tensor(),
                           .bias = bias.tensor(),
                           .along_time = x_.has_time_on(0),
                           .linear_before_reset = in_.flag("linear_before_reset"),
                           .input_forget = in_.flag("input_forget"),
                           .emits_cell = cell_ == Cell::Lstm && in_.wants(2)};
    if (in_.attribute<std::vector<double>>("clip") != nullptr) params.clip = std::abs(in_.number("clip", 0));
    if (cell_ == Cell::Lstm && in_.has(7))
      params.peepholes = share(7, direction).tensor().reshaped({3 * size_}).to_vector();
    const std::vector<Unary> activations = read_activations(in_);
    const Index each = cell_ == Cell::Lstm ? 3 : cell_ == Cell::Gru ? 2 : 1;
    if (!activations.empty()) {
      require(std::ssize(activations) >= each * directions_, "it lists too few activations");
      params.activations.assign(activations.begin() + direction * each,
                                activations.begin() + (direction + 1) * each);
    }
    return params;
  }

  /// Every step's state, as [steps, batch, size], with the cell's after it if that is wanted.
  Value run(Index direction, bool reverse) const {
    Builder& builder = in_.builder;
    const Index width = gates_ * size_;
    const Value bias =
        in_.has(3) ? share(3, direction) : builder.constant(Tensor::filled({2 * width}, 0), x_.element);
    require(bias.shape == Shape{2 * width}, "its bias does not suit its size");
    const Value projected = matmul(x_, transpose(share(1, direction), {1, 0})) + part(bias, 0, 0, width);
    std::vector<NodeId> inputs{builder.stored(projected)};
    for (const std::size_t input :
         cell_ == Cell::Lstm ? std::vector<std::size_t>{5, 6} : std::vector<std::size_t>{5}) {
      const Value given = in_.has(input) ? part(steps_first(in_[input]), 0, direction, direction + 1)
                                         : builder.scalar(0, x_.element);
      const Value first = expand(given.framewise(), {1, projected.shape[1], size_});
      require(first.size() == projected.shape[1] * size_,
              "its initial state does not suit its batch and size");
      if (x_.has_time_on(0) && (first.is_symbolic() || builder.is_signal(first.node)))
        refuse_streaming("its initial state depends on the signal");
      inputs.push_back(builder.stored(first));
    }
    RecurrentParams params = read_params(direction, part(bias, 0, width, 2 * width));
    params.reverse = reverse;
    const NodeId states = builder.add(make_recurrent(std::move(params)), inputs);
    builder.note_held(states, 0, in_[2]);
    return builder.wrap(states, x_.element, builder.graph()[states].type.shape, projected.time);
  }

  const Operands& in_;
  Cell cell_;
  Index gates_;
  std::string direction_;
  Index directions_;
  Value x_;
  Index size_;
};

}  // namespace

void add_recurrent(OperatorTable& table) {
  for (const auto& [name, kind] :
       {std::pair("RNN", Cell::Rnn), std::pair("GRU", Cell::Gru), std::pair("LSTM", Cell::Lstm)}) {
    table[name] = {kRecurrent,
                   [cell = kind](const Operands& in) { return RecurrentNode(in, cell).import(); }};
  }
}

}  // namespace pl::onnx
