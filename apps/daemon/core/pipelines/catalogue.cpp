#include "apps/daemon/core/pipelines/catalogue.h"

#include <fmt/format.h>

#include "apps/daemon/log.h"

namespace pl {
namespace {

constexpr Index kMostPipelines = 256;
constexpr Index kMostRates = 8;

std::uint64_t digest_of(const PipelineSource& source) {
  // A sum, since the files' order depends on how their paths were written.
  std::uint64_t sum = 0;
  for (const auto& [path, file] : source.files) sum += file.digest;
  return sum;
}

}  // namespace

Catalogue::Catalogue(EventLoop& loop, const std::string& state, MemoryBudget memory)
    : memory_(std::move(memory)), loader_(loop) {
  if (!state.empty()) uploads_.emplace(state);
}

void Catalogue::check_room(const std::string& name) const {
  // Each load that is under way may add one.
  if (contains(name) || std::ssize(entries_) + loader_.unanswered() < kMostPipelines) return;
  throw Refusal(reasons::kLimit, fmt::format("the limit of {} pipelines is reached", kMostPipelines),
                "delete one");
}

Catalogue::Outcome Catalogue::install(Served served) {
  // Uploads and the built-in examples are confined to a root. The operator's files are not.
  if (!served.source->options.root) file_digests_[served.name] = digest_of(*served.source);
  const auto found = entries_.find(served.name);
  const bool is_new = found == entries_.end();
  if (!is_new) {
    const Served& old = *found->second->served;
    if (old.plan->identity == served.plan->identity && old.description == served.description)
      return Outcome::Unchanged;
    served.revision = old.revision + 1;
  }
  std::shared_ptr<Entry>& slot = entries_[served.name];
  slot = std::make_shared<Entry>(Entry{std::make_shared<const Served>(std::move(served))});
  return is_new ? Outcome::Added : Outcome::Replaced;
}

void Catalogue::restore_uploads(const std::function<PipelineSource(Upload)>& to_source) {
  if (!uploads_) return;
  for (const std::string& name : uploads_->names()) {
    try {
      Upload upload = uploads_->read(name);
      if (const std::uint64_t file = file_digests_[name]; file != 0 && file != upload.replaces) {
        log_info(fmt::format("the file of pipeline '{}' is newer than what was PUT, and replaces it", name));
        uploads_->remove(name);
      } else {
        install(load_served(name, to_source(std::move(upload)), &memory_));
      }
    } catch (const std::exception& fault) {
      log_error(fmt::format("pipeline '{}' was PUT, but does not load now: {}", name, fault.what()));
    }
  }
}

void Catalogue::load(const std::string& name, PipelineSource source, const std::function<void(Outcome)>& done,
                     const OnRefusal& refused) try {
  if (source.put_target) check_room(name);
  const auto file = file_digests_.find(name);
  const std::uint64_t replaces = file == file_digests_.end() ? 0 : file->second;
  auto work = [this, name, replaces, source = std::move(source)]() mutable {
    const std::optional<std::string> target = source.put_target;
    Served served = load_served(name, std::move(source), target ? &memory_ : nullptr);
    if (uploads_ && target) {
      uploads_->save({name, *target, served.source->files.at(served.source->path).bytes, replaces});
    } else if (uploads_) {
      uploads_->remove(name);
    }
    return served;
  };
  loader_.run(
      std::move(work), [this, done](Served served) { done(install(std::move(served))); }, refused);
} catch (const Refusal& refusal) {
  refused(refusal);
}

void Catalogue::remove(const std::string& name, const Task& done, const OnRefusal& refused) {
  entry(name);
  loader_.run_tasks(
      [this, name] {
        if (uploads_) uploads_->remove(name);
      },
      [this, name, done] {
        entries_.erase(name);
        done();
      },
      refused);
}

std::vector<ServedPtr> Catalogue::list() const {
  std::vector<ServedPtr> all;
  for (const auto& [name, entry] : entries_) all.push_back(entry->served);
  return all;
}

const std::shared_ptr<Catalogue::Entry>& Catalogue::entry(const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& known : entries_) names.push_back(known.first);
  throw Refusal(reasons::kNotFound, fmt::format("there is no pipeline '{}'", name),
                names.empty() ? "PUT one first" : suggest(name, names));
}

void Catalogue::find(const std::string& name, std::optional<Resampling> resampling, const OnServed& done,
                     const OnRefusal& refused) try {
  const std::shared_ptr<Entry> found = entry(name);
  if (!resampling || resampling->from == found->served->plan->inputs.front().rate) return done(found->served);
  std::map<Resampling, Variant>& variants = found->variants;
  if (!variants.contains(*resampling)) {
    if (std::ssize(variants) >= kMostRates) {
      std::erase_if(variants, [](const auto& variant) { return variant.second.served.use_count() == 1; });
    }
    if (std::ssize(variants) >= kMostRates) {
      throw Refusal(
          reasons::kLimit,
          fmt::format("pipeline '{}' is in use at {} other rates, which is the limit", name, kMostRates),
          "resample the signal to one of them");
    }
    load_variant(found, *resampling);
  }
  Variant& variant = variants[*resampling];
  if (const ServedPtr served = variant.served) return done(served);
  variant.callers.emplace_back(done, refused);
} catch (const std::exception& fault) {
  refused(as_refusal(fault));
}

void Catalogue::load_variant(const std::shared_ptr<Entry>& entry, Resampling resampling) {
  loader_.run(
      [this, served = entry->served, resampling] { return resample_served(*served, resampling, memory_); },
      [this, entry, resampling](Served served) {
        Variant& variant = entry->variants[resampling];
        variant.served = std::make_shared<const Served>(std::move(served));
        // They ask again, since the pipeline may have been replaced meanwhile.
        for (const auto& [done, refused] : std::exchange(variant.callers, {}))
          find(entry->served->name, resampling, done, refused);
      },
      [entry, resampling](const Refusal& refusal) {
        const Variant variant = std::move(entry->variants.extract(resampling).mapped());
        for (const auto& caller : variant.callers) caller.second(refusal);
      });
}

}  // namespace pl
