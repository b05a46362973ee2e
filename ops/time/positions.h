#pragma once

#include "engine/counted_vector.h"
#include "ops/kernels/functions.h"
#include "pulse/plan/streamable.h"
#include "pulse/time/ratio.h"

namespace pl {

/// `size` of a tensor's numbers, `stride` apart.
struct Column {
  Tensor numbers;
  Index offset = 0;
  Index stride = 1;
  Index size = 0;

  /// A position that is out of range stands for the nearest end.
  double at(double position) const noexcept;
};

/// Computes numbers from one or two frame numbers and the clip's length, such as the angles of rotary
/// positions. It works in float64 whatever the pipeline's precision: in float32, frame numbers stop being
/// whole after 2^24, and the sine of one is noise long before.
struct PositionProgram {
  /// Instruction n writes register n, and reads earlier ones: `x`, `y` and `z`.
  struct Instruction {
    enum class Kind {
      Frame,        ///< the frame number `which`
      Length,       ///< `lengths[which]`
      Constant,     ///< `number`
      MultiplyAdd,  ///< x + number * y
      Unary,        ///< `unary` of x
      Binary,       ///< `binary` of x and y
      Select,       ///< y if x is not zero, or else z
      LookUp,       ///< `columns[which]` at x
    };

    Kind kind;
    Index x = 0;
    Index y = 0;
    Index z = 0;
    Index which = 0;
    double number = 0;
    pl::Unary unary{};
    pl::Binary binary{};
  };

  CountedVector<Instruction> instructions;
  CountedVector<Length> lengths;
  CountedVector<Column> columns;
  /// The register of each result.
  CountedVector<Index> results;

  /// Fills `registers`, which has room for each instruction. Returns a column that it read past the end of,
  /// if any.
  const Column* run(Frames first, Frames second, Frames clip_length, double* registers) const noexcept;
};

/// Its input is a counter, and its frames are the program's results for that frame number. It cannot stream
/// if the program reads the clip's length. A frame that is past the end of a table is a fault of the stream.
OpPtr make_positions(PositionProgram program, FrameType type);

/// When the frames of a program are certain, if it reads the clip's length only to find the end.
struct Settling {
  /// Its frames for each of the clip's, and its length.
  Ratio ratio;
  Length length;
  /// The frames of the clip that it stays behind by, until the flush.
  Frames wait = 0;
};

/// The same for such a program, which then can stream. Its input is a counter of the clip's frames.
OpPtr make_settling_positions(PositionProgram program, FrameType type, Settling settling);

/// The rows of a table that is read by frame number: the first `start` once, then `period` more over and
/// over.
struct CyclicRows {
  Frames start = 0;
  Frames period = 1;

  Index of(Frames t) const { return t < start ? t : start + (t - start) % period; }
};

/// Its input is a counter, and frame t is row `rows.of(t)` of the table.
OpPtr make_cycle(const Tensor& table, CyclicRows rows);

}  // namespace pl
