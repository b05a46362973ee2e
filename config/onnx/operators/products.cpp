#include <algorithm>

#include "config/lowering/contraction.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/movement.h"
#include "config/onnx/operator.h"

namespace pl::onnx {
namespace {

Results gemm(const Operands& in) {
  const auto matrix = [&](std::size_t input, std::string_view flag) {
    const Value& x = in[input];
    return in.flag(flag) && x.rank() > 1 ? move_axis(x, x.rank() - 1, x.rank() - 2) : x;
  };
  const Value product = matmul(matrix(0, "transA"), matrix(1, "transB")) * in.number("alpha", 1);
  return in.has(2) && in.number("beta", 1) != 0 ? product + in[2] * in.number("beta", 1) : product;
}

/// Letters are their own labels. The `hidden` axes of an ellipsis are -hidden, ..., -1.
Shape read_labels(std::string_view term, Index hidden) {
  Shape labels;
  for (; !term.empty(); term.remove_prefix(term.starts_with("...") ? 3 : 1)) {
    if (!term.starts_with("...")) labels.push_back(static_cast<unsigned char>(term.front()));
    for (Index label = -hidden; term.starts_with("...") && label < 0; ++label) labels.push_back(label);
  }
  return labels;
}

/// A label that an operand repeats takes a diagonal.
Labelled without_repeats(Labelled x) {
  for (Index axis = std::ssize(x.labels) - 1; axis > 0; --axis) {
    const Index first = std::find(x.labels.begin(), x.labels.end(), x.labels[axis]) - x.labels.begin();
    if (first == axis) continue;
    if (x.value.has_time_on(first) || x.value.has_time_on(axis))
      refuse_streaming("it takes a diagonal along time");
    require(x.value.shape[first] == x.value.shape[axis], "axes with one label differ in size");
    x.value = squeeze(rearrange({x.value}, x.value.time,
                                [&](const std::vector<Tensor>& in) {
                                  Shape shape = in[0].shape();
                                  Shape strides = strides_of(shape);
                                  strides[first] += strides[axis];
                                  shape[axis] = 1;
                                  return in[0].strided(shape, strides);
                                }),
                      {axis});
    x.labels.erase(x.labels.begin() + axis);
  }
  return x;
}

Results einsum(const Operands& in) {
  std::string equation = in.text("equation", "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::vector<Labelled> operands;
  std::map<Index, int> counts;
  Index hidden = 0;
  for (std::size_t start = 0; operands.empty() || operands.size() < in.inputs.size();) {
    require(start <= std::min(arrow, equation.size()), "its equation has too few terms");
    const std::size_t end = std::min({equation.find(',', start), arrow, equation.size()});
    const std::string_view term = std::string_view(equation).substr(start, end - start);
    const Value& value = in[operands.size()];
    const Index unnamed = value.rank() - std::ssize(read_labels(term, 0));
    const Shape labels = read_labels(term, unnamed);
    require(std::ssize(labels) == value.rank(), "its equation does not suit its inputs");
    for (const Index label : labels) ++counts[label];
    operands.push_back(without_repeats({value, labels}));
    hidden = std::max(hidden, unnamed);
    start = end + 1;
  }
  Shape result;
  for (const auto& [label, count] : counts) {
    if (label < 0 || count == 1) result.push_back(label);
  }
  if (arrow != std::string::npos) result = read_labels(std::string_view(equation).substr(arrow + 2), hidden);
  require(std::set(result.begin(), result.end()).size() == result.size(), "its result repeats a label");

  Labelled product = operands.front();
  for (std::size_t next = 1; next < operands.size(); ++next) {
    Shape needed = result;
    for (const Labelled& later : std::span(operands).subspan(next + 1))
      needed = concatenated(needed, later.labels);
    Shape kept;
    for (const Index label : concatenated(product.labels, operands[next].labels)) {
      if (std::count(needed.begin(), needed.end(), label) > 0 &&
          std::count(kept.begin(), kept.end(), label) == 0)
        kept.push_back(label);
    }
    product = {contract(product, operands[next], kept), kept};
  }
  return contract(product, result);
}

}  // namespace

void add_products(OperatorTable& table) {
  constexpr std::string_view kRule =
      "time as rows or a batch is framewise; a sum over time comes at flush; the two products of attention "
      "stream if its mask is a band";
  table["MatMul"] = {kRule, [](const Operands& in) { return matmul(in[0], in[1]); }};
  table["Gemm"] = {kRule, gemm};
  table["Einsum"] = {kRule, einsum};
}

}  // namespace pl::onnx
