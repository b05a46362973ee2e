#include "ops/spec/op_spec.h"

// Each line names a file's `void add_NAME_ops(std::vector<OpSpec>&)`.
#define PULSELINE_OP_FILES(X) \
  X(adaptive_fir)             \
  X(analytic)                 \
  X(arithmetic)               \
  X(atan2)                    \
  X(activation)               \
  X(attention)                \
  X(channels)                 \
  X(choices)                  \
  X(compressor)               \
  X(conv)                     \
  X(conv_transpose)           \
  X(crop)                     \
  X(delay)                    \
  X(envelope)                 \
  X(equalizer)                \
  X(fir)                      \
  X(global_pool)              \
  X(iir)                      \
  X(integrate)                \
  X(interval)                 \
  X(loudness)                 \
  X(mel)                      \
  X(moving)                   \
  X(pad)                      \
  X(peaks)                    \
  X(pool)                     \
  X(rearrange)                \
  X(resample)                 \
  X(segments)                 \
  X(stft)                     \
  X(welch)

namespace pl {

#define PULSELINE_DECLARE(name) void add_##name##_ops(std::vector<OpSpec>& table);
PULSELINE_OP_FILES(PULSELINE_DECLARE)

const std::vector<OpSpec>& op_table() {
  static const std::vector<OpSpec> table = [] {
    std::vector<OpSpec> ops;
#define PULSELINE_ADD(name) add_##name##_ops(ops);
    PULSELINE_OP_FILES(PULSELINE_ADD)
    return ops;
  }();
  return table;
}

}  // namespace pl
