#include "config/lowering/checks.h"

#include "config/lowering/elementwise.h"
#include "ops/math/check.h"

namespace pl::lowering {
namespace {

/// `harmless` stands in wherever the branch that is being imported is not taken.
Value through_check(Value x, OpPtr check, double harmless) {
  Builder& builder = *x.builder;
  if (builder.condition) x = where(*builder.condition, x, builder.scalar(harmless, x.element));
  const NodeId checked = builder.add(std::move(check), {builder.stored(x, x.order, Element::Integer)});
  return builder.wrap(checked, Element::Integer, x.shape, x.time, x.order);
}

}  // namespace

Value checked_indices(const Value& indices, Index size) {
  return through_check(indices, make_index_check(size), 0);
}

Value checked_divisor(const Value& divisor) { return through_check(divisor, make_divisor_check(), 1); }

}  // namespace pl::lowering
