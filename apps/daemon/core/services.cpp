#include "apps/daemon/core/services.h"

#include "apps/daemon/log.h"

namespace pl {

Services::Services(EventLoop& loop, const ServeOptions& serve_options, MemoryBudget budget)
    : options(serve_options),
      memory(std::move(budget)),
      warmer(loop),
      workers(loop, metrics, options.threads) {
  if (!options.state.empty()) checkpoints = std::make_unique<Checkpoints>(loop, options.state);
  if (!options.record.empty()) {
    recorder = std::make_unique<Recorder>(loop, options.record, memory,
                                          [this](const Refusal& refusal) { report(refusal); });
  }
}

void Services::report(const Refusal& refusal) {
  log_error(refusal.what());
  metrics.note_error(refusal.reason());
}

void Services::warm_up(const std::function<bool(double)>& slice, const std::function<bool()>& is_wanted,
                       const Task& done, const OnRefusal& refused) {
  constexpr double kSliceSeconds = 0.02;
  const auto go_on = [=, this](bool is_done) {
    if (is_wanted()) is_done ? done() : warm_up(slice, is_wanted, done, refused);
  };
  warmer.run([slice] { return slice(kSliceSeconds); }, go_on, refused);
}

}  // namespace pl
