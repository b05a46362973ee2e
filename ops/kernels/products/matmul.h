#pragma once

#include "engine/shape.h"

namespace pl {

/// [rows, depth] times [depth, columns], for two matrices that both change from frame to frame.
template <class T>
using MatmulKernel = void (*)(const T* a, const T* b, T* output, Index rows, Index depth, Index columns);

template <class T>
MatmulKernel<T> matmul_kernel();

}  // namespace pl
