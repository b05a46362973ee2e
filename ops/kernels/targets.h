#pragma once

#include <functional>
#include <string_view>

namespace pl {

/// The instruction set that plans made now will use, such as "AVX2".
std::string_view simd_target();

/// For tests: calls `action` once for each instruction set that this CPU has, with kernels chosen from it.
void for_each_simd_target(const std::function<void()>& action);

}  // namespace pl
