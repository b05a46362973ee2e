#include "apps/daemon/core/catalogue.h"

#include <fmt/format.h>

namespace pl {
namespace {

constexpr Index kMostPipelines = 256;
constexpr Index kMostRates = 8;

}  // namespace

Catalogue::Outcome Catalogue::install(Served served) {
  const auto found = entries_.find(served.name);
  const bool is_new = found == entries_.end();
  if (is_new && std::ssize(entries_) >= kMostPipelines) {
    throw Refusal(reasons::kLimit, fmt::format("the limit of {} pipelines is reached", kMostPipelines),
                  "delete one");
  }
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

void Catalogue::load(const std::string& name, PipelineSource source, const std::function<void(Outcome)>& done,
                     const OnRefusal& refused) {
  loader_.run([name, source = std::move(source)]() mutable { return load_served(name, std::move(source)); },
              [this, done](Served served) { done(install(std::move(served))); }, refused);
}

void Catalogue::remove(const std::string& name) {
  entry(name);
  entries_.erase(name);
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

void Catalogue::find(const std::string& name, std::optional<double> rate, const OnServed& done,
                     const OnRefusal& refused) try {
  const std::shared_ptr<Entry> found = entry(name);
  if (!rate || rate == found->served->plan->inputs.front().rate) return done(found->served);
  std::map<double, Variant>& variants = found->by_rate;
  if (!variants.contains(*rate)) {
    if (std::ssize(variants) >= kMostRates) {
      std::erase_if(variants, [](const auto& variant) { return variant.second.served.use_count() == 1; });
    }
    if (std::ssize(variants) >= kMostRates) {
      throw Refusal(
          reasons::kLimit,
          fmt::format("pipeline '{}' is in use at {} other rates, which is the limit", name, kMostRates),
          "resample the signal to one of them");
    }
    load_variant(found, *rate);
  }
  Variant& variant = variants[*rate];
  if (const ServedPtr served = variant.served) return done(served);
  variant.callers.emplace_back(done, refused);
} catch (const std::exception& fault) {
  refused(as_refusal(fault));
}

void Catalogue::load_variant(const std::shared_ptr<Entry>& entry, double rate) {
  loader_.run([served = entry->served, rate] { return resample_served(*served, rate); },
              [this, entry, rate](Served served) {
                Variant& variant = entry->by_rate[rate];
                variant.served = std::make_shared<const Served>(std::move(served));
                // They ask again, since the pipeline may have been replaced meanwhile.
                for (const auto& [done, refused] : std::exchange(variant.callers, {}))
                  find(entry->served->name, rate, done, refused);
              },
              [entry, rate](const Refusal& refusal) {
                const Variant variant = std::move(entry->by_rate.extract(rate).mapped());
                for (const auto& caller : variant.callers) caller.second(refusal);
              });
}

}  // namespace pl
