#include "ops/kernels/targets.h"

#include <hwy/targets.h>

namespace pl {

std::string_view simd_target() {
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable & -usable);  // Better targets have lower bits.
}

void for_each_simd_target(const std::function<void()>& action) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    action();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace pl
