#include <fmt/format.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "api/os/atomic_file.h"
#include "api/pipeline.h"
#include "bindings.h"
#include "config/file_contents.h"
#include "pulse/run/queued_stream.h"
#include "pulse/run/state_file.h"

namespace pl::python {
namespace {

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

/// Whether an array is [time, frame...], axes of size 1 aside. An empty list suits any frame.
bool holds_frames(std::span<const Py_ssize_t> shape, const Shape& frame) {
  if (shape.empty()) return false;
  if (shape.size() == 1 && shape[0] == 0) return true;
  const auto is_long = [](Index size) { return size != 1; };
  auto wanted = std::find_if(frame.begin(), frame.end(), is_long);
  for (const Index size : shape.subspan(1)) {
    if (!is_long(size)) continue;
    if (wanted == frame.end() || *wanted != size) return false;
    wanted = std::find_if(wanted + 1, frame.end(), is_long);
  }
  return wanted == frame.end();
}

void check_shape(std::span<const Py_ssize_t> shape, const Port& port) {
  if (holds_frames(shape, port.type.shape)) return;
  std::string wanted = "time";
  for (const Index size : port.type.shape) wanted += fmt::format(", {}", size);
  throw Error(
      fmt::format("input '{}'", port.name),
      fmt::format("the array's shape is [{}], and the input takes [{}]", fmt::join(shape, ", "), wanted),
      "put time first, and then the frame's axes");
}

/// A stream that takes all that it is given, and returns all that is ready.
class ArrayStream {
 public:
  explicit ArrayStream(const Pipeline& pipeline)
      : stream_(pipeline.plan),
        chunks_(pipeline.plan->inputs.size()),
        empty_(nb::module_::import_("numpy").attr("empty")),
        astype_(nb::module_::import_("numpy").attr("ndarray").attr("astype")),
        dtype_(nb::module_::import_("numpy").attr("dtype")(
            to_string(pipeline.plan->inputs.front().type.dtype).data())) {}

  /// `arrays` has one of real numbers for each input. The result has an array for each output, or for events
  /// a list of (start, end, value, channel).
  nb::list push(const nb::list& arrays, bool last) {
    // NumPy may let other threads run while it converts or makes an array, so the whole call holds the
    // stream.
    const Claim claim(*this);
    const Plan& plan = stream_.plan();
    const Incidents& incidents = stream_.state().incidents();
    incidents.throw_if_faulted();
    std::vector<Bytes> held;
    for (Index i = 0; i < std::ssize(chunks_); ++i) {
      const Bytes& bytes = held.emplace_back(in_plans_precision(arrays[i]), PyBUF_ND);
      check_shape(bytes.shape(), plan.inputs[i]);
      chunks_[i] = {bytes.data(), bytes.size() / stream_.input(i).frame_bytes(), last};
      if (chunks_[i].frames > 0 && stream_.has_ended(i))
        throw Error("the stream has been flushed", "call reset() to begin another signal");
    }
    for (Index i = 0; i < std::ssize(plan.outputs); ++i)
      make_room(i, plan.outputs[i].ratio.ceil_of(chunks_.front().frames));

    while (without_gil([&] { return advance_for_a_while(); })) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    incidents.throw_if_faulted();
    // An input that is ahead of the others waits for them.
    for (Index i = 0; i < std::ssize(chunks_); ++i) {
      FrameQueue& queue = stream_.input(i);
      queue.append(held[i].data() + chunks_[i].consumed * queue.frame_bytes(),
                   chunks_[i].frames - chunks_[i].consumed);
    }

    nb::list results;
    for (Index i = 0; i < std::ssize(plan.outputs); ++i)
      results.append(plan.outputs[i].events == EventKind::None ? take_frames(i) : nb::object(take_events(i)));
    return results;
  }

  nb::bytes save() {
    const Claim claim(*this);
    const std::string bytes = without_gil([&] { return encode_state(stream_.save()); });
    return nb::bytes(bytes.data(), bytes.size());
  }

  void restore(const nb::bytes& bytes) {
    const std::string_view view(bytes.c_str(), bytes.size());
    const Claim claim(*this);
    without_gil([&] { stream_.restore(decode_state(view)); });
  }

  void restore_file(const std::filesystem::path& path) {
    const Claim claim(*this);
    without_gil([&] {
      at_place(path.string(), [&] { stream_.restore(decode_state(read_file(path, stream_.plan().limits))); });
    });
  }

  /// The segments that are going on, listed as `push` lists events.
  nb::list active(Index output) {
    const Port& port = queues().plan().outputs.at(output);
    nb::list segments;
    for (Index channel = 0; channel < port.channels(); ++channel) {
      if (const auto segment = stream_.state().active(output, channel))
        segments.append(describe_event(port, channel, *segment));
    }
    return segments;
  }

  /// The stream, unless another thread is in it.
  QueuedStream& queues() {
    if (is_busy_) throw Error("another thread is using this stream", "give each thread a stream of its own");
    return stream_;
  }
  /// Only for parameters, which any thread may use at any time.
  StreamState& shared_state() { return stream_.state(); }

 private:
  /// Keeps other threads out of the stream while it lives.
  class Claim {
   public:
    explicit Claim(ArrayStream& owner) : owner_(owner) {
      owner.queues();
      owner.is_busy_ = true;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { owner_.is_busy_ = false; }

   private:
    ArrayStream& owner_;
  };

  /// From this size on, a result takes its queue's memory rather than a copy.
  static constexpr Index kLargeBytes = 1 << 18;

  /// The array itself if it is so already, and contiguous.
  nb::object in_plans_precision(nb::handle array) const {
    return astype_(array, dtype_, c_order_, any_cast_, /*subok=*/false, /*copy=*/false);
  }

  template <class Action>
  static std::invoke_result_t<Action> without_gil(const Action& action) {
    const nb::gil_scoped_release others_run;
    return action();
  }

  void make_room(Index output, Frames frames) {
    stream_.output(output).reserve(frames + 2 * stream_.plan().outputs[output].most_frames);
  }

  /// True if it stopped early, so that Ctrl-C may be heeded.
  bool advance_for_a_while() {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kWhile(200);
    for (std::optional<Clock::time_point> deadline;;) {
      stream_.fill(chunks_);
      stream_.advance();
      for (Index i = 0; i < std::ssize(stream_.plan().outputs); ++i) {
        if (stream_.output(i).room() < stream_.plan().outputs[i].most_frames) make_room(i, 0);
      }
      if (!stream_.can_go_on(chunks_)) return false;
      const Clock::time_point now = Clock::now();
      if (!deadline) deadline = now + kWhile;
      if (now > *deadline) return true;
    }
  }

  nb::object take_frames(Index output) {
    const Port& port = stream_.plan().outputs[output];
    FrameQueue& queue = stream_.output(output);
    const Index bytes = queue.size() * queue.frame_bytes();
    if (bytes >= kLargeBytes) return give_away(queue, port);

    const auto shape = nb::steal(PyTuple_New(std::ssize(port.type.shape) + 1));
    if (!shape.is_valid()) throw nb::python_error();
    for (Index axis = 0; axis <= std::ssize(port.type.shape); ++axis) {
      const Index size = axis == 0 ? queue.size() : port.type.shape[axis - 1];
      PyTuple_SET_ITEM(shape.ptr(), axis, nb::int_(size).release().ptr());
    }
    nb::object array = empty_(shape, dtype_);
    std::copy_n(queue.front(), bytes, Bytes(array, PyBUF_WRITABLE).data());
    queue.pop(queue.size());
    return array;
  }

  static nb::object give_away(FrameQueue& queue, const Port& port) {
    auto* full = new FrameQueue(std::exchange(queue, FrameQueue(queue.frame_bytes(), 0)));
    const nb::capsule owner(full, [](void* kept) noexcept { delete static_cast<FrameQueue*>(kept); });
    std::vector<std::size_t> shape{static_cast<std::size_t>(full->size())};
    shape.insert(shape.end(), port.type.shape.begin(), port.type.shape.end());
    const auto dtype = port.type.dtype == DType::Float32 ? nb::dtype<float>() : nb::dtype<double>();
    return nb::ndarray<nb::numpy>(const_cast<std::byte*>(full->front()), shape.size(), shape.data(), owner,
                                  nullptr, dtype)
        .cast();
  }

  static nb::tuple describe_event(const Port& port, Index channel, const Event& event) {
    const Ratio to_input = port.ratio.inverse();
    return nb::make_tuple(to_input.floor_of(event.start), to_input.floor_of(event.end), event.value, channel);
  }

  nb::list take_events(Index output) {
    const Port& port = stream_.plan().outputs[output];
    FrameQueue& queue = stream_.output(output);
    nb::list events;
    for_each_event(port.type, queue.front(), stream_.delivered(output), queue.size(),
                   [&](Frames, Index channel, const Event& event) {
                     events.append(describe_event(port, channel, event));
                   });
    queue.pop(queue.size());
    return events;
  }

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

}  // namespace

void bind_stream(nb::module_& module) {
  nb::class_<ArrayStream>(module, "Stream")
      .def(nb::init<const Pipeline&>())
      .def("push", &ArrayStream::push)
      .def("active", &ArrayStream::active)
      .def("save", &ArrayStream::save)
      .def("restore", &ArrayStream::restore)
      .def("restore_file", &ArrayStream::restore_file)
      .def("reset", [](ArrayStream& self) { self.queues().reset(); })
      .def("received", [](ArrayStream& self, Index input) { return self.queues().received(input); })
      .def("delivered", [](ArrayStream& self, Index output) { return self.queues().delivered(output); })
      .def("non_finite_count", [](ArrayStream& self) { return self.queues().state().non_finite_count(); })
      .def("restart_count", [](ArrayStream& self) { return self.queues().state().incidents().restarts; })
      .def("non_finite_output_count",
           [](ArrayStream& self) { return self.queues().state().incidents().non_finite_outputs; })
      .def("warnings", [](ArrayStream& self) { return self.queues().state().incidents().warnings(); })
      .def("was_too_short",
           [](ArrayStream& self) { return self.queues().status() == StreamStatus::TooShort; })
      .def("set", [](ArrayStream& self, Index parameter, double value,
                     Frames ramp) { return self.shared_state().set(parameter, value, ramp); })
      .def("get", [](ArrayStream& self, Index parameter) { return self.shared_state().parameter(parameter); })
      .def("changed_at",
           [](ArrayStream& self, Index parameter) { return self.shared_state().changed_at(parameter); });

  module.def("replace_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    const std::string_view view(bytes.c_str(), bytes.size());
    const nb::gil_scoped_release others_run;
    replace_file(path, view);
  });
}

}  // namespace pl::python
