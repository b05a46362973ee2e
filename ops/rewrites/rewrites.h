#pragma once

#include "engine/quantize.h"
#include "engine/rewrite.h"

namespace pl {

/// A graph with the same outputs, to rounding, that streams faster. With `quantize`, its products are also
/// marked to narrow their weights when they are planned.
Graph optimise(const Graph& graph, Quantize quantize = Quantize::None);

/// Remaps and reshapes that do the same to the same inputs become one. An importer makes one for each reader,
/// which would hide from the rules that two nodes read one value.
Graph merge_duplicate_moves(const Graph& graph);

// The rules that `optimise` applies, one a file. Each is a RewriteRule. pattern.h and expression.h help them
// to find their nodes.

/// Composes remaps and reshapes, and drops those that move nothing.
std::optional<NodeId> compose_remaps(Rewriter& rewriter, const Node& node);
/// Arithmetic with one constant number becomes an activation, or nothing.
std::optional<NodeId> simplify_arithmetic(Rewriter& rewriter, const Node& node);
/// A conv loses its spatial axes of size 1, and a 1x1 conv becomes a matrix product.
std::optional<NodeId> simplify_conv(Rewriter& rewriter, const Node& node);
/// A conv computes only the positions that the slice after it keeps.
std::optional<NodeId> narrow_conv(Rewriter& rewriter, const Node& node);
/// A pad before a conv, or a crop after it, becomes its padding.
std::optional<NodeId> fold_time_padding(Rewriter& rewriter, const Node& node);
/// A scale or shift of each channel after a conv goes into its weights and bias.
std::optional<NodeId> fold_scale_and_shift(Rewriter& rewriter, const Node& node);
/// A layer norm, an RMS norm or a softmax that is spelt out becomes one op.
std::optional<NodeId> recognise_norms(Rewriter& rewriter, const Node& node);
/// Likewise a GELU, a SiLU or a Mish.
std::optional<NodeId> recognise_activations(Rewriter& rewriter, const Node& node);
/// A scan whose next state is linear in the last, element by element or in pairs, gets the vector kernel.
std::optional<NodeId> recognise_linear_scan(Rewriter& rewriter, const Node& node);
/// Small recurrent cells that step across a frame side by side become one.
std::optional<NodeId> merge_recurrent(Rewriter& rewriter, const Node& node);
/// A conv reads the few channels that a matrix product widened, not the many that came of it.
std::optional<NodeId> fold_widening(Rewriter& rewriter, const Node& node);
/// A conv takes in the activation, reshape or addition that follows it.
std::optional<NodeId> fuse_into_conv(Rewriter& rewriter, const Node& node);
/// A chain of additions becomes one sum.
std::optional<NodeId> fuse_sums(Rewriter& rewriter, const Node& node);
/// Other elementwise functions that feed one another become one step.
std::optional<NodeId> fuse_elementwise(Rewriter& rewriter, const Node& node);

}  // namespace pl
