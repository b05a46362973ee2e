#include <algorithm>

#include "ops/conv/conv.h"
#include "ops/conv/geometry.h"
#include "ops/rewrites/pattern.h"
#include "ops/rewrites/rewrites.h"
#include "ops/shape/rearrange.h"

namespace pl {

using namespace pattern;

std::optional<NodeId> narrow_conv(Rewriter& rewriter, const Node& node) {
  Found<Remap> remap;
  Found<Conv> conv;
  if (!matches(rewriter, node, op(remap, absorbable(op(conv))))) return std::nullopt;
  if (node.inputs.size() != 1 || remap->sources().empty()) return std::nullopt;
  ConvParams params = conv->params();
  if (!params.is_plain() || params.axes.empty()) return std::nullopt;

  Remap::Sources sources = remap->sources();
  Shape shape = windowed_shape(params.space, params.space_axes());
  shape.push_back(params.out_channels());
  bool narrowed = false;
  for (Index axis = 0; axis + 1 < std::ssize(shape); ++axis) {
    const Index inner = element_count(shape, axis + 1, std::ssize(shape));
    const Index size = shape[axis];
    Index first = size;
    Index end = 0;
    for (const std::int32_t source : sources) {
      first = std::min(first, source / inner % size);
      end = std::max(end, source / inner % size + 1);
    }
    if (end - first == size) continue;
    narrowed = true;
    Window& window = params.axes[axis + 1];
    window.pad_before -= first * window.stride;
    window.pad_after -= (size - end) * window.stride;
    shape[axis] = end - first;
    for (std::int32_t& source : sources) {
      source =
          static_cast<std::int32_t>(source - (source / inner / size * (size - shape[axis]) + first) * inner);
    }
  }
  if (!narrowed) return std::nullopt;
  params.output_shape.reset();
  Graph& graph = rewriter.graph;
  const NodeId fewer = graph.add(node.name + "/conv", make_conv(std::move(params)), graph[conv.id].inputs);
  return graph.add(node.name, std::make_shared<Remap>(node.type.shape, std::move(sources)), {fewer});
}

}  // namespace pl
