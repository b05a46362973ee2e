#pragma once

#include <hwy/highway.h>

#include <array>

namespace pl {

/// The entry of a Highway target list for the best target that the CPU has.
template <class Function, class... Others>
Function choose_target(Function baseline, Others... per_target) {
  // Arm has only NEON. Highway would print a warning on a Raspberry Pi 4, which lacks AES, though no kernel
  // uses it.
  if constexpr (HWY_TARGETS == HWY_STATIC_TARGET) return baseline;
  const std::array<Function, sizeof...(Others)> table{per_target...};
  hwy::ChosenTarget& chosen = hwy::GetChosenTarget();
  // Asking the CPU is slow, above all in a virtual machine, and training plans its steps again and again.
  if (!chosen.IsInitialized()) chosen.Update(hwy::SupportedTargets());
  return table[chosen.GetIndex() - 1];
}

}  // namespace pl

/// The version of a per-target function for this CPU. Unlike HWY_EXPORT, it takes a template's instance.
#define PULSELINE_DISPATCH(function)                                              \
  choose_target(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_TARGET_LIST(function), \
                HWY_CHOOSE_FALLBACK(function))
