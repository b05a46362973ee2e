#pragma once

#include "apps/daemon/core/served.h"
#include "apps/daemon/core/task_queue.h"

namespace pl {

/// The pipelines that are served, by name. Loading is done on a thread of its own.
class Catalogue {
 public:
  using OnServed = std::function<void(const ServedPtr&)>;
  enum class Outcome { Added, Replaced, Unchanged };

  explicit Catalogue(EventLoop& loop) : loader_(loop) {}

  /// Adds or replaces a pipeline that is already loaded.
  Outcome install(Served served);
  /// If the source does not load, nothing changes.
  void load(const std::string& name, PipelineSource source, const std::function<void(Outcome)>& done,
            const OnRefusal& refused);
  void remove(const std::string& name);

  std::vector<ServedPtr> list() const;
  /// Throws a Refusal if there is none.
  const ServedPtr& at(const std::string& name) const { return entry(name)->served; }
  /// The pipeline, planned for input at `rate`. The answer may come at once, or after a load.
  void find(const std::string& name, std::optional<double> rate, const OnServed& done,
            const OnRefusal& refused);

 private:
  struct Variant {
    ServedPtr served;
    /// Those who wait for it to load.
    std::vector<std::pair<OnServed, OnRefusal>> callers;
  };
  struct Entry {
    ServedPtr served;
    std::map<double, Variant> by_rate;
  };

  const std::shared_ptr<Entry>& entry(const std::string& name) const;
  void load_variant(const std::shared_ptr<Entry>& entry, double rate);

  std::map<std::string, std::shared_ptr<Entry>> entries_;
  TaskQueue loader_;
};

}  // namespace pl
