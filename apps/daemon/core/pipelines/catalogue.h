#pragma once

#include "apps/daemon/core/pipelines/served.h"
#include "apps/daemon/core/pipelines/uploads.h"
#include "apps/daemon/core/work/task_queue.h"

namespace pl {

/// The pipelines that are served, by name. Loading is done on a thread of its own.
class Catalogue {
 public:
  using OnServed = std::function<void(const ServedPtr&)>;
  enum class Outcome { Added, Replaced, Unchanged };

  /// What is PUT is kept in the folder `state`, unless that is empty.
  Catalogue(EventLoop& loop, const std::string& state, MemoryBudget memory);

  /// Adds or replaces a pipeline that is already loaded.
  Outcome install(Served served);
  /// Installs what was PUT to earlier daemons, over the files that are installed. One that no longer loads
  /// is logged, and stays on disk.
  void restore_uploads(const std::function<PipelineSource(Upload)>& to_source);
  /// If the source does not load, or cannot be kept, nothing changes.
  void load(const std::string& name, PipelineSource source, const std::function<void(Outcome)>& done,
            const OnRefusal& refused);
  void remove(const std::string& name, const Task& done, const OnRefusal& refused);

  std::vector<ServedPtr> list() const;
  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// Throws a Refusal if there is none.
  const ServedPtr& at(const std::string& name) const { return entry(name)->served; }
  /// The pipeline, planned for input at another rate if it must be. The answer may come at once, or after a
  /// load.
  void find(const std::string& name, std::optional<Resampling> resampling, const OnServed& done,
            const OnRefusal& refused);

 private:
  struct Variant {
    ServedPtr served;
    /// Those who wait for it to load.
    std::vector<std::pair<OnServed, OnRefusal>> callers;
  };
  struct Entry {
    ServedPtr served;
    std::map<Resampling, Variant> variants;
  };

  const std::shared_ptr<Entry>& entry(const std::string& name) const;
  void check_room(const std::string& name) const;
  void load_variant(const std::shared_ptr<Entry>& entry, Resampling resampling);

  std::map<std::string, std::shared_ptr<Entry>> entries_;
  /// Of the pipelines that came from the operator's files, whether or not a PUT has replaced them.
  std::map<std::string, std::uint64_t> file_digests_;
  std::optional<Uploads> uploads_;
  MemoryBudget memory_;
  /// It also writes `uploads_`, so the disk sees loads and removals in the order in which they take effect.
  TaskQueue loader_;
};

}  // namespace pl
