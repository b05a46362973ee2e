#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "api/pipeline.h"
#include "bindings.h"
#include "pulse/run/queued_stream.h"

namespace pl::python {

template <class Action>
std::invoke_result_t<Action> without_gil(const Action& action) {
  const nb::gil_scoped_release others_run;
  return action();
}

/// Calls `step` without the GIL until it returns false. Ctrl-C is heeded five times a second.
template <class Step>
void repeat_without_gil(const Step& step) {
  const auto stops_early = [&] {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kWhile(200);
    for (std::optional<Clock::time_point> deadline; step();) {
      const Clock::time_point now = Clock::now();
      if (!deadline) deadline = now + kWhile;
      if (now > *deadline) return true;
    }
    return false;
  };
  while (without_gil(stops_early)) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

/// The bytes of a contiguous array. This costs a fraction of what nb::ndarray does.
class Bytes {
 public:
  Bytes(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  Bytes(Bytes&& other) noexcept : view_(std::exchange(other.view_, {})) {}
  ~Bytes() { PyBuffer_Release(&view_); }

  std::byte* data() const { return static_cast<std::byte*>(view_.buf); }
  Index size() const { return view_.len; }
  /// Needs PyBUF_ND.
  std::span<const Py_ssize_t> shape() const { return {view_.shape, static_cast<std::size_t>(view_.ndim)}; }

 private:
  Py_buffer view_{};
};

/// A stream that takes all that it is given, and returns all that is ready.
class ArrayStream {
 public:
  /// Keeps other threads out of the stream while it lives.
  class Claim {
   public:
    explicit Claim(ArrayStream& owner) : owner_(&owner) {
      owner.queues();
      owner.is_busy_ = true;
    }
    Claim(Claim&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)) {}
    ~Claim() {
      if (owner_ != nullptr) owner_->is_busy_ = false;
    }

   private:
    ArrayStream* owner_;
  };

  /// One call's way through the stream, alone or in a batch: `fill`, advance and `can_go_on` in turn until
  /// that is false, and then `finish`. Those three need no GIL.
  class Push {
   public:
    /// `arrays` has one of real numbers for each input. If they do not suit, this throws and the stream is
    /// as it was.
    Push(ArrayStream& owner, const nb::list& arrays, bool last);

    /// Moves as much of the arrays as fits into the stream, which is then ready to advance.
    QueuedStream& fill();
    bool can_go_on();
    /// An array for each output, or for events a list of (start, end, value, channel). Throws if the stream
    /// has a fault.
    nb::list finish();

   private:
    ArrayStream& owner_;
    /// NumPy may let other threads run while it converts or makes an array, so the whole call holds the
    /// stream.
    Claim claim_;
    std::vector<Bytes> held_;
  };

  explicit ArrayStream(const Pipeline& pipeline);

  nb::list push(const nb::list& arrays, bool last);
  /// The segments that are going on, listed as `push` lists events.
  nb::list active(Index output);

  /// The stream, unless another thread is in it.
  QueuedStream& queues();
  /// Only for parameters, which any thread may use at any time.
  StreamState& shared_state() { return stream_.state(); }
  const Plan& plan() const { return stream_.plan(); }

 private:
  /// The array itself if it is so already, and contiguous.
  nb::object in_plans_precision(nb::handle array) const;
  void make_room(Index output, Frames frames);
  nb::object take_frames(Index output);
  nb::list take_events(Index output);

  QueuedStream stream_;
  std::vector<InputChunk> chunks_;
  nb::object empty_;
  nb::object astype_;
  nb::object dtype_;
  nb::str c_order_{"C"};
  nb::str any_cast_{"unsafe"};
  /// The GIL guards this.
  bool is_busy_ = false;
};

}  // namespace pl::python
