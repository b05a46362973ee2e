#include "array_stream.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <string>

namespace pl::python {
namespace {

/// From this size on, a result takes its queue's memory rather than a copy.
constexpr Index kLargeBytes = 1 << 18;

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
  // Axes of size 1 may come before time too, as a batch of one does.
  for (auto rest = shape; !rest.empty(); rest = rest.subspan(1)) {
    if (holds_frames(rest, port.type.shape)) return;
    if (rest.front() != 1) break;
  }
  std::string wanted = "time";
  for (const Index size : port.type.shape) wanted += fmt::format(", {}", size);
  throw Error(
      fmt::format("input '{}'", port.name),
      fmt::format("the array's shape is [{}], and the input takes [{}]", fmt::join(shape, ", "), wanted),
      "put time first, and then the frame's axes");
}

nb::object give_away(FrameQueue& queue, const Port& port) {
  auto* full = new FrameQueue(std::exchange(queue, FrameQueue(queue.frame_bytes(), 0)));
  const nb::capsule owner(full, [](void* kept) noexcept { delete static_cast<FrameQueue*>(kept); });
  std::vector<std::size_t> shape{static_cast<std::size_t>(full->size())};
  shape.insert(shape.end(), port.type.shape.begin(), port.type.shape.end());
  const auto dtype = port.type.dtype == DType::Float32 ? nb::dtype<float>() : nb::dtype<double>();
  return nb::ndarray<nb::numpy>(const_cast<std::byte*>(full->front()), shape.size(), shape.data(), owner,
                                nullptr, dtype)
      .cast();
}

nb::tuple describe_event(const Port& port, Index channel, const Event& event) {
  const Ratio to_input = port.ratio.inverse();
  return nb::make_tuple(to_input.floor_of(event.start), to_input.floor_of(event.end), event.value, channel);
}

}  // namespace

ArrayStream::Push::Push(ArrayStream& owner, const nb::list& arrays, bool last)
    : owner_(owner), claim_(owner) {
  QueuedStream& stream = owner.stream_;
  const Plan& plan = stream.plan();
  for (Index i = 0; i < std::ssize(plan.inputs); ++i) {
    const Bytes& bytes = held_.emplace_back(owner.in_plans_precision(arrays[i]), PyBUF_ND);
    check_shape(bytes.shape(), plan.inputs[i]);
    owner.chunks_[i] = {bytes.data(), bytes.size() / stream.input(i).frame_bytes(), last};
    // A fault ends the inputs too, and `finish` tells of that.
    if (owner.chunks_[i].frames > 0 && stream.has_ended(i) && !stream.state().incidents().fault)
      throw Error("the stream has been flushed", "call reset() to begin another signal");
  }
  for (Index i = 0; i < std::ssize(plan.outputs); ++i)
    owner.make_room(i, plan.outputs[i].ratio.ceil_of(owner.chunks_.front().frames));
}

QueuedStream& ArrayStream::Push::fill() {
  owner_.stream_.fill(owner_.chunks_);
  return owner_.stream_;
}

bool ArrayStream::Push::can_go_on() {
  QueuedStream& stream = owner_.stream_;
  for (Index i = 0; i < std::ssize(stream.plan().outputs); ++i) {
    if (stream.output(i).room() < stream.plan().outputs[i].most_frames) owner_.make_room(i, 0);
  }
  return stream.can_go_on(owner_.chunks_);
}

nb::list ArrayStream::Push::finish() {
  QueuedStream& stream = owner_.stream_;
  stream.state().incidents().throw_if_faulted();
  // An input that is ahead of the others waits for them.
  for (Index i = 0; i < std::ssize(held_); ++i) {
    const InputChunk& chunk = owner_.chunks_[i];
    FrameQueue& queue = stream.input(i);
    queue.append(held_[i].data() + chunk.consumed * queue.frame_bytes(), chunk.frames - chunk.consumed);
  }
  nb::list results;
  for (Index i = 0; i < std::ssize(stream.plan().outputs); ++i) {
    const bool is_signal = stream.plan().outputs[i].events == EventKind::None;
    results.append(is_signal ? owner_.take_frames(i) : nb::object(owner_.take_events(i)));
  }
  return results;
}

ArrayStream::ArrayStream(const Pipeline& pipeline)
    : stream_(pipeline.plan),
      chunks_(pipeline.plan->inputs.size()),
      empty_(nb::module_::import_("numpy").attr("empty")),
      astype_(nb::module_::import_("numpy").attr("ndarray").attr("astype")),
      dtype_(nb::module_::import_("numpy").attr("dtype")(
          to_string(pipeline.plan->inputs.front().type.dtype).data())) {}

nb::list ArrayStream::push(const nb::list& arrays, bool last) {
  Push push(*this, arrays, last);
  repeat_without_gil([&] {
    push.fill().advance();
    return push.can_go_on();
  });
  return push.finish();
}

nb::list ArrayStream::active(Index output) {
  const Port& port = queues().plan().outputs.at(output);
  nb::list segments;
  for (Index channel = 0; channel < port.channels(); ++channel) {
    if (const auto segment = stream_.state().active(output, channel))
      segments.append(describe_event(port, channel, *segment));
  }
  return segments;
}

QueuedStream& ArrayStream::queues() {
  if (is_busy_) throw Error("another thread is using this stream", "give each thread a stream of its own");
  return stream_;
}

nb::object ArrayStream::in_plans_precision(nb::handle array) const {
  return astype_(array, dtype_, c_order_, any_cast_, /*subok=*/false, /*copy=*/false);
}

void ArrayStream::make_room(Index output, Frames frames) {
  stream_.output(output).reserve(frames + 2 * plan().outputs[output].most_frames);
}

nb::object ArrayStream::take_frames(Index output) {
  const Port& port = plan().outputs[output];
  FrameQueue& queue = stream_.output(output);
  const Index bytes = queue.size() * queue.frame_bytes();
  if (bytes >= kLargeBytes) return give_away(queue, port);

  const auto shape = nb::steal(PyTuple_New(std::ssize(port.type.shape) + 1));
  if (!shape.is_valid()) throw nb::python_error();
  for (Index axis = 0; axis <= std::ssize(port.type.shape); ++axis) {
    const Index size = axis == 0 ? queue.size() : port.type.shape[axis - 1];
    PyTuple_SetItem(shape.ptr(), axis, nb::int_(size).release().ptr());
  }
  nb::object array = empty_(shape, dtype_);
  std::copy_n(queue.front(), bytes, Bytes(array, PyBUF_WRITABLE).data());
  queue.pop(queue.size());
  return array;
}

nb::list ArrayStream::take_events(Index output) {
  const Port& port = plan().outputs[output];
  FrameQueue& queue = stream_.output(output);
  nb::list events;
  for_each_event(port.type, queue.front(), stream_.delivered(output), queue.size(),
                 [&](Frames, Index channel, const Event& event) {
                   events.append(describe_event(port, channel, event));
                 });
  queue.pop(queue.size());
  return events;
}

}  // namespace pl::python
