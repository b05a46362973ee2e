#include "ops/time/positions.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "engine/fault.h"

namespace pl {
namespace {

template <class T>
Fault write_positions(const PositionProgram& program, Frames t, Frames clip_length, double* registers,
                      T* output) noexcept {
  const Column* overrun = program.run(t, 0, clip_length, registers);
  for (const Index result : program.results) *output++ = static_cast<T>(registers[result]);
  if (overrun == nullptr) return {};
  return {.cause = "the stream has run past the model's table of {bound} positions",
          .remedy = "start a new stream, or export the model with a longer table",
          .bound = static_cast<double>(overrun->size)};
}

template <class T>
class PositionsStep final : public Step {
 public:
  explicit PositionsStep(PositionProgram program) : program_(std::move(program)) {}

  void run(const Call& call) const noexcept override {
    // A frame that is due is the same for every clip that has at least the frames so far.
    const Frames clip_length = call.input_end();
    for (Frames i = 0; i < call.count; ++i) {
      const Fault fault =
          write_positions(program_, call.first + i, clip_length, reinterpret_cast<double*>(call.work),
                          call.out<T>() + i * std::ssize(program_.results));
      if (fault) call.fail(call.first + i, fault);
    }
  }
  Index work_bytes(Index /*streams*/) const override {
    return std::ssize(program_.instructions) * size_of(DType::Float64);
  }

 private:
  PositionProgram program_;
};

class Positions final : public Streamable {
 public:
  Positions(PositionProgram program, FrameType type, std::optional<Settling> settling)
      : program_(std::move(program)), type_(std::move(type)), settling_(std::move(settling)) {}

  std::string_view name() const override { return "positions"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override { return type_; }
  /// A clock holds `length` to what the input gives, unless its window has a pad at the end.
  TimeRule time_rule() const override {
    if (!settling_) return {};
    return {.window = {.stride = settling_->ratio.down,
                       .pad_before = -settling_->wait,
                       .pad_after = 1,
                       .upsample = settling_->ratio.up},
            .length = settling_->length};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Frames clip_length = settling_ ? clips.length(0) : clips.graph_length;
    const Frames length = settling_ ? settling_->length.frames_at(clips.graph_length) : clips.length(0);
    std::vector<double> registers(program_.instructions.size());
    return clips.for_each_frame(length, [&]<class T>(Index /*clip*/, Frames t, T* output) {
      const Fault fault = write_positions(program_, t, clip_length, registers.data(), output);
      // One that cannot stream is a table of distances, of which attention uses only the middle.
      if (fault && streams()) throw fault.at_frame(t);
    });
  }
  std::unique_ptr<Step> make_step(const StepContext& /*context*/) const override {
    if (!streams())
      throw Error("it computes with the length of the clip, which a stream does not know", "use a window");
    return make_typed_step<PositionsStep>(type_.dtype, program_);
  }

 private:
  bool streams() const { return settling_ || program_.lengths.empty(); }

  PositionProgram program_;
  FrameType type_;
  std::optional<Settling> settling_;
};

class CycleStep final : public Step {
 public:
  CycleStep(Tensor table, CyclicRows rows, Index frame_bytes)
      : table_(std::move(table)), rows_(rows), frame_bytes_(frame_bytes) {}

  void run(const Call& call) const noexcept override {
    for (Frames done = 0; done < call.count;) {
      const Index row = rows_.of(call.first + done);
      const Frames count = std::min(call.count - done, rows_.start + rows_.period - row);
      std::memcpy(call.output + done * frame_bytes_, table_.bytes() + row * frame_bytes_,
                  count * frame_bytes_);
      done += count;
    }
  }

 private:
  Tensor table_;
  CyclicRows rows_;
  Index frame_bytes_;
};

class Cycle final : public Streamable {
 public:
  Cycle(const Tensor& table, CyclicRows rows) : table_(table.copy()), rows_(rows) {}

  std::string_view name() const override { return "cycle"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override {
    return {{table_.shape().begin() + 1, table_.shape().end()}, table_.dtype()};
  }
  Tensor evaluate(const Clips& clips) const override {
    const Index size = clips.output.size();
    return clips.for_each_frame(clips.length(0), [&]<class T>(Index /*clip*/, Frames t, T* output) {
      std::copy_n(table_.data<T>() + rows_.of(t) * size, size, output);
    });
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<CycleStep>(table_, rows_, context.output.bytes());
  }

 private:
  Tensor table_;
  CyclicRows rows_;
};

}  // namespace

double Column::at(double position) const noexcept {
  const double within = position > 0 ? std::min(position, static_cast<double>(size - 1)) : 0;
  return numbers.at(offset + static_cast<Index>(within) * stride);
}

const Column* PositionProgram::run(Frames first, Frames second, Frames clip_length,
                                   double* registers) const noexcept {
  using Kind = Instruction::Kind;
  const double* r = registers;
  const Column* overrun = nullptr;
  for (const Instruction& step : instructions) {
    double& result = *registers++;
    switch (step.kind) {
      case Kind::Frame: result = static_cast<double>(step.which == 0 ? first : second); break;
      case Kind::Length: result = lengths[step.which].at(clip_length); break;
      case Kind::Constant: result = step.number; break;
      case Kind::MultiplyAdd: result = r[step.x] + step.number * r[step.y]; break;
      case Kind::Unary: result = step.unary(r[step.x]); break;
      case Kind::Binary: result = apply(step.binary, r[step.x], r[step.y]); break;
      case Kind::Select: result = r[step.x] != 0 ? r[step.y] : r[step.z]; break;
      case Kind::LookUp: {
        const Column& column = columns[step.which];
        result = column.at(r[step.x]);
        if (r[step.x] >= static_cast<double>(column.size)) overrun = &column;
      }
    }
  }
  return overrun;
}

OpPtr make_positions(PositionProgram program, FrameType type) {
  return std::make_shared<Positions>(std::move(program), std::move(type), std::nullopt);
}

OpPtr make_settling_positions(PositionProgram program, FrameType type, Settling settling) {
  return std::make_shared<Positions>(std::move(program), std::move(type), std::move(settling));
}

OpPtr make_cycle(const Tensor& table, CyclicRows rows) { return std::make_shared<Cycle>(table, rows); }

}  // namespace pl
