#include "support/signals.h"

#include <cmath>
#include <cstring>

#include "config/json/pipeline_file.h"
#include "engine/evaluate.h"
#include "pulse/run/clips.h"

namespace pl::test {

Tensor Random::tensor(const Shape& shape, DType dtype, double scale) {
  Tensor result(shape, dtype);
  for (Index i = 0; i < result.size(); ++i) result.set(i, number() * scale);
  return result;
}

double distance(const Tensor& found, const Tensor& wanted) {
  if (found.size() != wanted.size()) return INFINITY;
  double peak = 1;
  double worst = 0;
  for (Index i = 0; i < wanted.size(); ++i) {
    if (found.at(i) == wanted.at(i) || (std::isnan(found.at(i)) && std::isnan(wanted.at(i)))) {
      if (std::isfinite(wanted.at(i))) peak = std::max(peak, std::abs(wanted.at(i)));
      continue;
    }
    if (!std::isfinite(found.at(i) - wanted.at(i))) return INFINITY;
    peak = std::max(peak, std::abs(wanted.at(i)));
    worst = std::max(worst, std::abs(found.at(i) - wanted.at(i)));
  }
  return worst / peak;
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::memcmp(a.bytes(), b.bytes(), a.size() * size_of(a.dtype())) == 0;
}

Graph graph_of(std::string_view json) {
  Graph graph;
  const LoadOptions options;
  Files files(options);
  read_pipeline(json, ".", options, files, graph);
  return graph;
}

std::string refusal_of(std::string_view json) {
  try {
    const LimitScope limits({});
    plan_pipeline(graph_of(json), 8);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::vector<Tensor> whole_clip(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> clips = inputs;
  for (Tensor& clip : clips) clip = clip.reshaped(concatenated({1}, clip.shape()));
  std::vector<Tensor> outputs = evaluate(graph, clips);
  for (Tensor& output : outputs) output = output.reshaped({output.shape().begin() + 1, output.shape().end()});
  return outputs;
}

std::vector<Tensor> streamed(const Pipeline& pipeline, const std::vector<Tensor>& inputs) {
  QueuedStream stream(pipeline.plan);
  return stream_clips(stream, inputs);
}

}  // namespace pl::test
