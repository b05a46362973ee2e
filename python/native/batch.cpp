#include "pulse/run/batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "array_stream.h"
#include "bindings.h"

namespace pl::python {
namespace {

/// Pushes arrays to many streams of one pipeline at once.
class ArrayBatch {
 public:
  explicit ArrayBatch(const Pipeline& pipeline) : plan_(pipeline.plan), batch_(plan_) {}

  /// Each item is a stream and the arguments of its `push`. The result has what each push returns, or the
  /// Error of a stream that has a fault. If any item is a bad call, this throws and nothing is pushed.
  nb::list push(const nb::list& items) {
    std::vector<ArrayStream::Push> pushes;
    pushes.reserve(items.size());
    for (const nb::handle item : items) {
      try {
        auto& stream = nb::cast<ArrayStream&>(item[0]);
        if (&stream.plan() != plan_.get())
          throw Error("it belongs to another pipeline", "make the streams and the batch from the same one");
        pushes.emplace_back(stream, nb::cast<nb::list>(item[1]), nb::cast<bool>(item[2]));
      } catch (const Error& error) {
        throw Error(fmt::format("stream {}: {}", pushes.size(), error.what()), "nothing was pushed");
      }
    }
    advance(pushes);

    nb::list results;
    for (ArrayStream::Push& push : pushes) {
      try {
        results.append(push.finish());
      } catch (const Error& fault) {
        results.append(nb::module_::import_("pulseline._native").attr("Error")(text_of(fault)));
      }
    }
    return results;
  }

 private:
  /// A stream that is done gives its lane to the next, so the lanes stay full when chunks differ in size.
  void advance(std::vector<ArrayStream::Push>& pushes) {
    std::vector<ArrayStream::Push*> moving;
    std::vector<QueuedStream*> streams;
    auto next = pushes.begin();
    repeat_without_gil([&] {
      for (; next != pushes.end() && std::ssize(moving) < batch_.lanes(); ++next) moving.push_back(&*next);
      streams.clear();
      for (ArrayStream::Push* push : moving) streams.push_back(&push->fill());
      {
        const std::scoped_lock lock(scratch_);
        QueuedStream::advance_together(batch_, streams);
      }
      std::erase_if(moving, [](ArrayStream::Push* push) { return !push->can_go_on(); });
      return !moving.empty() || next != pushes.end();
    });
  }

  std::shared_ptr<const Plan> plan_;
  Batch batch_;
  /// Threads that share a batch take turns with its scratch memory.
  std::mutex scratch_;
};

}  // namespace

void bind_batch(nb::module_& module) {
  nb::class_<ArrayBatch>(module, "Batch").def(nb::init<const Pipeline&>()).def("push", &ArrayBatch::push);
}

}  // namespace pl::python
