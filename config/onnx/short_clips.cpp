#include "config/onnx/short_clips.h"

#include <algorithm>

#include "config/lowering/attention/scores.h"
#include "config/lowering/statistics/pending.h"
#include "engine/error.h"

namespace pl::onnx {
namespace {

/// Frame numbers do not count, nor does a sum of ones: a mask that is made of them needs a Length.
bool is_from_signal(const std::optional<Value>& x) {
  if (!x || x->is_symbolic() || x->sequence) return false;
  if (x->pending || has_scores(*x)) return true;
  const Builder& builder = *x->builder;
  return !x->formulas && !x->pairs && builder.is_signal(x->node) && !builder.follows_positions(x->node) &&
         builder.known_value(x->node) == nullptr;
}

bool is_known(const Value& x) { return !x.sequence && (x.is_symbolic() || x.is_constant()); }

bool differs_for_short_clip(const std::optional<Value>& x) { return x && x->for_any_clip && is_known(*x); }

/// Whether each of an op's operands is a number to compute with, and none a size or an index.
bool takes_only_numbers(const std::string& type) {
  const auto op = operator_table().find(type);
  return type == "Concat" || type == "MatMul" || type == "Gemm" || type == "Einsum" ||
         (op != operator_table().end() && op->second.along_time == kFramewise);
}

}  // namespace

void use_any_clip_values(Operands& in) {
  if (std::none_of(in.inputs.begin(), in.inputs.end(), differs_for_short_clip) ||
      !takes_only_numbers(in.node.type) || std::none_of(in.inputs.begin(), in.inputs.end(), is_from_signal))
    return;
  for (std::optional<Value>& input : in.inputs) {
    if (differs_for_short_clip(input)) input = at_flush(*input);
  }
}

std::shared_ptr<const Value> import_for_any_clip(const Operands& in, const Value& result) {
  const bool differs = in.builder.has_assumed_long_clip() ||
                       std::any_of(in.inputs.begin(), in.inputs.end(), differs_for_short_clip);
  if (!differs || !is_known(result)) return nullptr;
  try {
    Operands counted = in;
    for (std::optional<Value>& input : counted.inputs) {
      if (differs_for_short_clip(input) || (input && input->is_symbolic())) input = at_flush(*input);
    }
    const Value exact = operator_table().at(in.node.type).import(counted).front();
    return in.builder.comes_at_flush(exact.node) ? std::make_shared<const Value>(exact) : nullptr;
  } catch (const Error&) {
    // The node takes it as a size or a bound, which has to be known while loading.
    return nullptr;
  }
}

}  // namespace pl::onnx
