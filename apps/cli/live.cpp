#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "apps/cli/commands.h"
#include "apps/cli/live/printer.h"
#include "apps/cli/live/status_line.h"
#include "apps/cli/text_table.h"
#include "apps/io/file_watch.h"
#include "apps/io/interruption.h"
#include "apps/io/text.h"
#include "apps/offline/changes.h"

namespace pl {
namespace {

using namespace std::chrono_literals;

void print_devices(const DeviceList& list) {
  TextTable table("><>><<");
  table.add({"", list.backend + " device", "inputs", "outputs", "Hz", "default"});
  Index number = 0;
  for (const Device& device : list.devices) {
    std::vector<std::string_view> defaults;
    if (device.is_default_input) defaults.emplace_back("input");
    if (device.is_default_output) defaults.emplace_back("output");
    table.add({fmt::to_string(++number), device.name, fmt::to_string(device.inputs),
               fmt::to_string(device.outputs), fmt::format("{}", fmt::join(device.rates, ", ")),
               fmt::format("{}", fmt::join(defaults, ", "))});
  }
  table.print();
}

/// A pipeline on a sound card, from the first block until Ctrl-C.
class Session {
 public:
  Session(const LiveCommand& command, const DeviceList& devices)
      : command_(command), printer_(command.output_format) {
    watch_.watch({command.pipeline.path});
    const Index usual_rate = choose_input_device(devices, command.card).preferred_rate;
    const LiveGraph graph = read(static_cast<double>(command.card.rate.value_or(usual_rate)));
    setup_ =
        choose_setup(devices, command.card, {graph.input_channels(), graph.played_channels(), graph.rate()});
    pipeline_rate_ = graph.rate();
    card_ = open_sound_card(setup_);
    const LivePlan live = plan(graph);
    player_.emplace(live, card_->format(), settings_for(*live.plan));
    status_.emplace(*card_, *player_);
  }

  void run() {
    defer_interruptions();
    const auto denial =
        card_->start([this](auto inputs, auto outputs) { player_->process(inputs, outputs); });
    if (denial) report_warning("the sound card", *denial);
    announce();
    try {
      for (int tick = 0;; ++tick, std::this_thread::sleep_for(10ms)) {
        throw_if_interrupted();
        tend();
        tend_reload(/*checks_files=*/tick % 10 == 0);
      }
    } catch (const Interruption&) {
      take_interruption();
      report("stopped after " + stop());
    } catch (const std::runtime_error&) {
      stop();
      throw;
    }
  }

 private:
  LiveGraph read(double card_rate) {
    const PipelineChoice& pipeline = command_.pipeline;
    std::vector<std::filesystem::path> files;
    try {
      LiveGraph graph =
          read_live_graph(pipeline.path, pipeline.options, {command_.play, command_.print}, card_rate, files);
      watch_.watch(files);
      return graph;
    } catch (const Error& error) {
      // The remedy may be to save a file that is still missing.
      files.emplace_back(pipeline.path);
      watch_.watch(files);
      throw error.within(pipeline.path);
    }
  }

  LivePlan plan(const LiveGraph& graph) const {
    return at_place(command_.pipeline.path, [&] {
      LivePlan live = plan_for_card(graph, card_->format(), command_.pipeline.options.pulse);
      if (live.prints) printer_.check(live.plan->outputs.back());
      return live;
    });
  }

  Settings settings_for(const Plan& plan) const {
    Settings settings;
    for (const std::string& word : command_.changes) {
      const Change change = at_place("--set", [&] { return parse_change(word, plan); });
      if (change.frame) throw Error("--set", "a live change cannot wait for a frame", "write NAME=VALUE");
      at_place("--set", [&] { plan.parameters[change.parameter].check(change.value); });
      settings[plan.parameters[change.parameter].name] = change.value;
    }
    return settings;
  }

  void announce() {
    const CardFormat& card = card_->format();
    const std::string to = card.outputs > 0 ? fmt::format(" to '{}'", setup_.output.device.name) : "";
    const std::string resampled =
        pipeline_rate_ == card.rate ? "" : fmt::format(" (resampled to {})", format_rate(pipeline_rate_));
    report(fmt::format("{}: '{}'{} at {}{}, in blocks of {}; Ctrl-C stops", setup_.backend,
                       setup_.input.device.name, to, format_rate(card.rate), resampled, card.block));
    report(status_->latency());
  }

  void tend() {
    card_->check();
    const bool was_changing = player_->is_changing();
    const std::vector<Printout> printouts = player_->collect();
    if (std::any_of(printouts.begin(), printouts.end(), has_lines)) status_->wipe();
    print(printouts);
    report_warnings();
    at_place(command_.pipeline.path, [&] { player_->throw_if_faulted(); });
    if (was_changing && !player_->is_changing()) report("reloaded; " + status_->latency());
    status_->update();
  }

  void tend_reload(bool checks_files) {
    try {
      at_place(command_.pipeline.path, [&] { player_->continue_reload(); });
      if (!checks_files || player_->is_changing() || !watch_.has_changed()) return;
      const LivePlan live = plan(read(card_->format().rate));
      at_place(command_.pipeline.path, [&] { player_->replace(live, settings_for(*live.plan)); });
    } catch (const std::exception& fault) {
      report_fault(fault);
      report("the last good pipeline goes on");
    }
  }

  void print(const std::vector<Printout>& printouts) {
    for (const Printout& printout : printouts) printer_.print(printout);
  }

  void report_warnings() {
    for (const std::string& warning : player_->take_warnings())
      report_warning(command_.pipeline.path, warning);
  }

  /// Prints what was held back, such as an event that is still open, and returns the run's totals.
  std::string stop() {
    std::string summary = status_->summary();
    status_.reset();
    card_.reset();
    print(player_->finish());
    report_warnings();
    return summary;
  }

  const LiveCommand& command_;
  Printer printer_;
  FileWatch watch_;
  CardSetup setup_;
  double pipeline_rate_ = 0;
  std::optional<LivePlayer> player_;
  /// After the player, so that the callback stops first.
  std::unique_ptr<SoundCard> card_;
  std::optional<StatusLine> status_;
};

}  // namespace

ExitStatus execute(const LiveCommand& command) {
  if (!command.list_devices && command.pipeline.path.empty())
    throw Error("PIPELINE is required", "see 'pulseline live --help'");
  const DeviceList devices = list_devices(command.card.backend);
  if (command.list_devices) {
    print_devices(devices);
  } else {
    Session(command, devices).run();
  }
  return ExitStatus::Success;
}

}  // namespace pl
