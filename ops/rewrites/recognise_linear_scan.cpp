// Reads a scan's body as algebra, to find whether the next state is a linear function of the last.
//
// Each node that depends on the state h is written as a sum of terms, and an offset:
//
//     node[i] = weight_1[i] h[source_1[i]] + weight_2[i] h[source_2[i]] + ... + offset[i]
//
// The weights and the offset do not depend on h, so they become nodes outside the scan, which run a pulse at
// a time. Sums, products with such values, and any moves keep that form. So all of these are found:
//
//     the body                                  a        b     c
//     (1 - z) h + z x                           1 - z    z x
//     h + z (x - h)                             -z       z x         (and h is added: LinearForm::Change)
//     re' = p re - q im, im' = q re + p im      p, p     0     -q, q

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/evaluate.h"
#include "engine/limits.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/recurrent/linear_scan.h"
#include "ops/recurrent/scan.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {
namespace {

/// Every node in it is flat, with an element for each of the value's.
struct AffineValue {
  struct Term {
    /// Elements of the state, or kNoSource.
    Remap::Sources sources;
    /// Absent if it is 1.
    std::optional<NodeId> weight;
  };
  static constexpr std::int32_t kNoSource = -1;

  Index size = 0;
  std::vector<Term> terms;
  /// Absent if it is 0.
  std::optional<NodeId> offset;
};

class LinearReader {
 public:
  LinearReader(Graph& graph, const Node& node)
      : graph_(graph), node_(node), scan_(*node.as<Scan>()), body_(scan_.body()), values_(body_.size()) {}

  std::optional<NodeId> run() && {
    if (!read_body()) return std::nullopt;
    std::vector<const AffineValue*> parts;
    for (const GraphOutput& output : body_.outputs()) parts.push_back(&values_[output.node]);
    const Remap::Sources own = count_from(0, graph_[node_.inputs[kInitialState]].type.size());
    AffineValue next = moved(parts, own);
    const std::optional<LinearScan::Partners> partners = find_partners(next, own);
    if (!partners) return std::nullopt;

    LinearForm form = *partners == own ? LinearForm::Plain : LinearForm::Coupled;
    const auto kept = std::find_if(next.terms.begin(), next.terms.end(),
                                   [&](const auto& term) { return !term.weight && term.sources == own; });
    if (form == LinearForm::Plain && kept != next.terms.end() && next.terms.size() > 1) {
      form = LinearForm::Change;
      next.terms.erase(kept);
    }
    // The kernel gives a weight of zero to an element that is not read, and zero times infinity is NaN.
    const bool needs_zeros = !all_read(next, true) || (form == LinearForm::Coupled && !all_read(next, false));
    if (needs_zeros && scan_.params().meant != Infinities{}) return std::nullopt;
    std::vector<NodeId> inputs{pace(), node_.inputs[kInitialState], weight_of(next, true),
                               next.offset ? *next.offset : filled(next.size, 0)};
    if (form == LinearForm::Coupled) inputs.push_back(weight_of(next, false));
    return graph_.add(node_.name, std::make_shared<LinearScan>(form, scan_.params(), *partners), inputs);
  }

 private:
  using Term = AffineValue::Term;
  static constexpr std::size_t kMostTerms = 8;

  static Remap::Sources count_from(Index first, Index size) {
    Remap::Sources numbers(size);
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int32_t>(first));
    return numbers;
  }

  /// The scan's pace, from before any moves, which would otherwise run for its sake alone.
  NodeId pace() const {
    NodeId id = node_.inputs[0];
    while (graph_[id].inputs.size() == 1 && (graph_[id].as<Remap>() || graph_[id].as<Reshape>()))
      id = graph_[id].inputs[0];
    return id;
  }

  NodeId add(OpPtr op, std::vector<NodeId> inputs) {
    std::string name = fmt::format("{}/{}.{}", node_.name, op->name(), graph_.size());
    return add_or_fold(graph_, std::move(name), std::move(op), std::move(inputs));
  }
  NodeId filled(Index size, double number) {
    return graph_.add_constant(node_.name + "/constant", Tensor::filled({size}, number, node_.type.dtype));
  }
  std::optional<NodeId> sum(std::optional<NodeId> x, std::optional<NodeId> y) {
    return x && y ? add(make_arithmetic(Binary::Add), {*x, *y}) : x ? x : y;
  }
  AffineValue independent(NodeId node) {
    const Index size = graph_[node].type.size();
    return {.size = size, .offset = add(make_reshape({size}), {node})};
  }

  bool read_body() {
    const std::size_t parts = body_.outputs().size();
    Index first = 0;
    for (std::size_t i = 0; i < body_.inputs().size(); ++i) {
      const NodeId id = body_.inputs()[i].node;
      const Index size = body_[id].type.size();
      if (i < parts) {
        values_[id] = AffineValue{size, {{count_from(first, size)}}};
      } else {
        values_[id] = independent(node_.inputs[kFirstScanned + i - parts]);
      }
      first += size;
    }
    for (NodeId id = 0; id < body_.size(); ++id) {
      const Node& node = body_[id];
      if (node.constant) values_[id] = independent(graph_.add_constant(node.name, *node.constant));
      if (!node.op) continue;
      std::optional<AffineValue> value = read(node);
      if (!value || value->terms.size() > kMostTerms) return false;
      values_[id] = *std::move(value);
    }
    return true;
  }

  std::optional<AffineValue> read(const Node& node) {
    spend_work(static_cast<double>(node.type.size() * kMostTerms));
    const AffineValue& x = values_[node.inputs[0]];
    if (node.as<Reshape>()) return x;
    if (const auto* remap = node.as<Remap>()) {
      std::vector<const AffineValue*> parts;
      for (const NodeId input : node.inputs) parts.push_back(&values_[input]);
      return moved(parts, remap->sources());
    }
    if (const auto* activation = node.as<Activation>();
        activation && activation->function().kind == Unary::Kind::Neg)
      return negated(x);
    const auto* arithmetic = node.as<Arithmetic>();
    if (arithmetic == nullptr) return std::nullopt;
    const AffineValue left = broadcast_operand(node, 0);
    const AffineValue right = broadcast_operand(node, 1);
    const Binary function = arithmetic->function();
    if (function == Binary::Add) return added(left, right);
    if (function == Binary::Sub) return added(left, negated(right));
    if ((function == Binary::Mul || function == Binary::Div) && right.terms.empty() && right.offset)
      return scaled(left, function, *right.offset);
    if (function == Binary::Mul && left.terms.empty() && left.offset)
      return scaled(right, function, *left.offset);
    return std::nullopt;
  }

  AffineValue broadcast_operand(const Node& node, std::size_t side) {
    const AffineValue& x = values_[node.inputs[side]];
    if (x.size == node.type.size()) return x;
    Remap::Sources sources;
    for_each_offset(node.type.shape, broadcast_strides(body_[node.inputs[side]].type.shape, node.type.shape),
                    [&](Index at) { sources.push_back(static_cast<std::int32_t>(at)); });
    return moved({&x}, sources);
  }

  AffineValue scaled(AffineValue x, Binary function, NodeId factor) {
    const OpPtr op = make_arithmetic(function);
    for (Term& term : x.terms) {
      const bool is_factor = !term.weight && function == Binary::Mul;
      term.weight = is_factor ? factor : add(op, {term.weight ? *term.weight : filled(x.size, 1), factor});
    }
    if (x.offset) x.offset = add(op, {*x.offset, factor});
    return x;
  }
  AffineValue negated(const AffineValue& x) { return scaled(x, Binary::Mul, filled(x.size, -1)); }

  AffineValue added(AffineValue x, const AffineValue& y) {
    x.terms.insert(x.terms.end(), y.terms.begin(), y.terms.end());
    x.offset = sum(x.offset, y.offset);
    return x;
  }

  /// What a remap with these `sources` makes of `parts`. The nth terms of all the parts make its nth term.
  AffineValue moved(const std::vector<const AffineValue*>& parts, const Remap::Sources& sources) {
    AffineValue result{std::ssize(sources)};
    const OpPtr remap = std::make_shared<Remap>(Shape{result.size}, sources);
    const auto move_nodes = [&](const auto& node_of, double otherwise) -> std::optional<NodeId> {
      if (std::none_of(parts.begin(), parts.end(), [&](auto* part) { return node_of(*part).has_value(); }))
        return {};
      std::vector<NodeId> nodes;
      for (const AffineValue* part : parts) {
        const std::optional<NodeId> node = node_of(*part);
        nodes.push_back(node ? *node : filled(part->size, otherwise));
      }
      return add(remap, nodes);
    };
    result.offset = move_nodes([](const AffineValue& part) { return part.offset; }, 0);
    std::size_t terms = 0;
    for (const AffineValue* part : parts) terms = std::max(terms, part->terms.size());
    for (std::size_t n = 0; n < terms; ++n) {
      Remap::Sources all;
      for (const AffineValue* part : parts) {
        if (n < part->terms.size()) {
          all.insert(all.end(), part->terms[n].sources.begin(), part->terms[n].sources.end());
        } else {
          all.insert(all.end(), part->size, AffineValue::kNoSource);
        }
      }
      const auto weight = [n](const AffineValue& part) {
        return n < part.terms.size() ? part.terms[n].weight : std::nullopt;
      };
      Term& term = result.terms.emplace_back(Term{sources, move_nodes(weight, 1)});
      for (std::int32_t& source : term.sources) source = all[source];
    }
    return result;
  }

  /// The other element that each one reads, or its own number. Nothing if any reads two others.
  static std::optional<LinearScan::Partners> find_partners(const AffineValue& next,
                                                           LinearScan::Partners partners) {
    for (const Term& term : next.terms) {
      for (std::int32_t i = 0; i < next.size; ++i) {
        const std::int32_t source = term.sources[i];
        if (source == i || source == AffineValue::kNoSource) continue;
        if (partners[i] != i && partners[i] != source) return std::nullopt;
        partners[i] = source;
      }
    }
    return partners;
  }

  /// Whether the term has element `i` read itself, or else its partner.
  static bool reads(const Term& term, std::int32_t i, bool is_own) {
    return term.sources[i] != AffineValue::kNoSource && (term.sources[i] == i) == is_own;
  }

  /// Whether every element does so, in some term.
  static bool all_read(const AffineValue& next, bool is_own) {
    for (std::int32_t i = 0; i < next.size; ++i) {
      const auto has_it = [&](const Term& term) { return reads(term, i, is_own); };
      if (std::none_of(next.terms.begin(), next.terms.end(), has_it)) return false;
    }
    return true;
  }

  /// The sum of the weights with which each element reads itself, or else its partner.
  NodeId weight_of(const AffineValue& next, bool is_own) {
    std::optional<NodeId> total;
    for (const Term& term : next.terms) {
      // Element `size` of the remap's inputs is a zero.
      Remap::Sources picks = count_from(0, next.size);
      Index left_out = 0;
      for (std::int32_t& i : picks) {
        if (reads(term, i, is_own)) continue;
        i = static_cast<std::int32_t>(next.size);
        ++left_out;
      }
      if (left_out == next.size) continue;
      NodeId weight = term.weight ? *term.weight : filled(next.size, 1);
      if (left_out > 0)
        weight = add(std::make_shared<Remap>(Shape{next.size}, picks), {weight, filled(1, 0)});
      total = sum(total, weight);
    }
    return total ? *total : filled(next.size, 0);
  }

  Graph& graph_;
  const Node& node_;
  const Scan& scan_;
  const Graph& body_;
  std::vector<AffineValue> values_;
};

}  // namespace

std::optional<NodeId> recognise_linear_scan(Rewriter& rewriter, const Node& node) {
  const auto* scan = node.as<Scan>();
  if (scan == nullptr) return std::nullopt;
  const std::vector<Node>& body = scan->body().nodes();
  const auto has_one_precision = [&](const Node& inner) { return inner.type.dtype == node.type.dtype; };
  if (!std::all_of(body.begin(), body.end(), has_one_precision)) return std::nullopt;
  return LinearReader(rewriter.graph, node).run();
}

}  // namespace pl
