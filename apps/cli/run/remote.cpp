#include "apps/cli/run/remote.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/run/remote_files.h"
#include "apps/cli/run/remote_link.h"
#include "apps/daemon/core/work/task_queue.h"
#include "apps/daemon/http/access.h"
#include "apps/io/interruption.h"
#include "apps/io/text.h"
#include "config/model_op.h"

namespace pl {
namespace {

void check_remote_flags(const RunCommand& command) {
  const LoadOptions& options = command.pipeline.options;
  if (options.pulse || options.quantize != Quantize::None || !options.model.empty()) {
    throw Error("--remote", "the daemon has already planned the pipeline",
                "give --pulse, --quantize and the flags for a bare model to 'serve'");
  }
  if (!command.save_state.empty() || !command.load_state.empty()) {
    throw Error("--remote", "the stream's state stays in the daemon",
                "leave out --save-state and --load-state");
  }
}

/// The URL is the daemon's, and the pipeline is the first argument; or it is the pipeline's own route, and
/// that argument is an input.
RemoteAddress locate(RunCommand& command) {
  std::vector<std::string> parts = split_list(command.remote, '/');
  if (!parts.empty() && (parts[0] == "http:" || parts[0] == "ws:")) parts.erase(parts.begin());
  const std::optional<Authority> server = parts.empty() ? std::nullopt : parse_authority(parts[0]);
  if (!server || parts[0].ends_with(':') || command.remote.find('?') != std::string::npos) {
    throw Error("--remote", fmt::format("'{}' is not a plain http:// or ws:// URL", command.remote),
                "give one such as http://127.0.0.1:8700; in place of TLS, use a tunnel such as 'ssh -L'");
  }
  RemoteAddress address{*server};
  if (address.server.port.empty()) address.server.port = "80";
  address.target = fmt::format("/{}", fmt::join(parts.begin() + 1, parts.end(), "/"));
  if (address.target.find("/v1/pipelines/") != std::string::npos) {
    command.inputs.insert(command.inputs.begin(), std::exchange(command.pipeline.path, command.remote));
  } else {
    const std::filesystem::path path = command.pipeline.path;
    const bool is_file = is_model_file(path) || lower_case_extension(path) == ".json";
    address.target += fmt::format("{}v1/pipelines/{}", parts.size() > 1 ? "/" : "",
                                  percent_encoded((is_file ? path.stem() : path).string()));
  }
  const bool has_route =
      parts.size() > 3 && parts.back() == "stream" && parts[parts.size() - 3] == "pipelines";
  address.target += has_route ? "?ready=true" : "/stream?ready=true";
  if (const std::string token = read_token(command.token_file); !token.empty())
    address.headers.emplace("authorization", "Bearer " + token);
  return address;
}

/// The input is read on a thread of its own, so that results are written while a pipe is silent.
class RemoteRun {
 public:
  explicit RemoteRun(RunCommand command) : command_(std::move(command)), address_(locate(command_)) {
    if (command_.inputs.empty()) throw Error("INPUT is required", "see 'pulseline run --help'");
    const std::vector<NamedPath> inputs = parse_named_paths(command_.inputs);
    for (const NamedPath& input : inputs) setup_.claims.claim_for_reading(input.path);
    setup_.claims.claim_for_reading(command_.change_file);
    setup_.claims.claim_for_reading(command_.token_file);
    setup_.claims.claim_for_reading(command_.pipeline.path);
    files_ = open_files(inputs);
    reads_pipe_ =
        std::any_of(files_.begin(), files_.end(), [](const NamedFile& named) { return !named.file.size(); });
    const LoadOptions options = with_stated_rates(command_.pipeline.options, files_, command_.reading);
    if (const auto rate = options.rate_of(inputs.front().name); rate && options.resample) {
      address_.target += "&rate=" + percent_encoded(fmt::to_string(*rate));
      if (options.held_edges.contains(inputs.front().name)) address_.target += "&edges=hold";
    }
  }

  void run() {
    loop_.every(std::chrono::milliseconds(50), throw_if_interrupted);
    connect();
    loop_.run();
    report_warnings();
  }

 private:
  void connect() {
    const Index channel = std::ssize(links_);
    links_.push_back(
        RemoteLink::open(loop_, address_,
                         {.on_ready = [this](Plan plan) { begin(std::move(plan)); },
                          .on_block = [=, this](const OutputBlock& block) { results_->add(channel, block); },
                          .on_end = [=, this](const End& end) { finish(channel, end); },
                          .on_drained = [this] { read_more(); }}));
  }

  void begin(Plan plan) {
    if (setup_.plan) return read_more();
    setup_.plan = std::make_shared<const Plan>(std::move(plan));
    for (const NamedPath& output : parse_named_paths(command_.outputs)) {
      const Index position =
          at_place(command_.pipeline.path, [&] { return find_output(*setup_.plan, output.name); });
      setup_.destinations.push_back({position, output.path, is_folder(output)});
      check_delay(setup_.plan->outputs[position], command_);
    }
    setup_.changes = read_changes(command_, *setup_.plan);
    changes_ = setup_.changes;
    sources_ = open_sources(setup_, std::move(files_));
    create_folders(setup_.destinations);
    outputs_ = std::make_unique<JobOutputs>(setup_, sources_, nullptr);
    results_ = std::make_unique<RemoteResults>(*setup_.plan, sources_.channels, *outputs_);
    feed_ = std::make_unique<RemoteFeed>(*setup_.plan, sources_);
    while (std::ssize(links_) < sources_.channels) connect();
    // What came through a pipe cannot be had again. Until the daemon answers, there is nothing to keep.
    if (reads_pipe_) let_interruptions_end_capture();
    start_ = now();
    read_more();
  }

  void read_more() {
    constexpr Index kBlockBytes = Index{1} << 16;
    if (!feed_ || is_reading_ ||
        !std::all_of(links_.begin(), links_.end(), std::mem_fn(&RemoteLink::is_drained)))
      return;
    const Plan& plan = *setup_.plan;
    for (; !changes_.empty() && changes_.front().frame.value_or(0) <= position_;
         changes_ = changes_.subspan(1)) {
      const Change& change = changes_.front();
      for (const auto& link : links_)
        link->send_change(plan.parameters[change.parameter].name, change.value,
                          change.frame.value_or(0) + change.ramp <= position_ ? 0 : change.ramp);
    }
    Frames most = command_.realtime ? plan.pulse : ceil_div(kBlockBytes, plan.inputs.front().type.bytes());
    if (!changes_.empty()) most = std::min(most, changes_.front().frame.value_or(0) - position_);
    is_reading_ = true;
    reader_.post([this, most, position = position_] {
      try {
        RemoteFeed::Block block = feed_->read(most);
        if (command_.realtime)
          wait_until(start_, static_cast<double>(position + block.frames) / sources_.rate.value_or(1));
        loop_.post([this, read = std::move(block)] { send(read); });
      } catch (...) {
        loop_.post([fault = std::current_exception()] { std::rethrow_exception(fault); });
      }
    });
  }

  void send(const RemoteFeed::Block& block) {
    if (block.origin) outputs_->begin_part(position_ = *block.origin);
    for (Index input = 0; input < std::ssize(block.inputs); ++input) {
      outputs_->note_input(input, reinterpret_cast<const std::byte*>(block.inputs[input].data()),
                           setup_.plan->inputs[input].ratio.floor_of(block.frames));
    }
    for (std::size_t channel = 0; channel < links_.size(); ++channel) {
      block.frames > 0 ? links_[channel]->send_frames(block.channels[channel])
                       : links_[channel]->send_flush();
    }
    position_ += block.frames;
    is_reading_ = block.frames == 0;
  }

  void finish(Index channel, const End& end) {
    for (Index output = 0; output < std::ssize(end.lengths); ++output)
      results_->add(channel, {.output = output, .end = end.lengths[output]});
    non_finite_ += end.non_finite;
    incidents_.add({.restarts = end.restarts, .non_finite_outputs = end.non_finite_outputs});
    ending_ = end;
    if (++ended_ < std::ssize(links_)) return;
    if (feed_->cross_gap()) return loop_.post([this] { begin_next_part(); });
    report_non_finite(sources_, non_finite_, command_.reading.strict, report_warning);
    report_incidents(sources_, incidents_, command_.reading.strict, report_warning);
    outputs_->commit();
    loop_.stop();
  }

  /// Each part has streams of its own, which need the changes that have been made so far.
  void begin_next_part() {
    links_.clear();
    ended_ = 0;
    results_ = std::make_unique<RemoteResults>(*setup_.plan, sources_.channels, *outputs_);
    changes_ = setup_.changes;
    is_reading_ = false;
    while (std::ssize(links_) < sources_.channels) connect();
  }

  void report_warnings() const {
    for (const Source& source : sources_.signals) {
      for (const std::string& warning : source.reader->warnings()) report_warning(source.place, warning);
    }
    const std::string& place = sources_.signals.front().place;
    const std::string length = count_of(position_, "frame");
    if (feed_->has_spare())
      report_warning(place, fmt::format("the inputs differ in length, so only {} went in", length));
    if (!changes_.empty())
      report_warning("--set", fmt::format("the input ends after {}, before the last change", length));
    const auto is_empty = [&](const Destination& destination) {
      return ending_.lengths.at(destination.output) == 0;
    };
    if (ending_.is_too_short ||
        std::any_of(setup_.destinations.begin(), setup_.destinations.end(), is_empty)) {
      report_warning(
          place,
          fmt::format("at {} the input is too short, so frames are missing; give a longer one", length));
    }
    outputs_->report_warnings(report_warning);
  }

  RunCommand command_;
  RemoteAddress address_;
  JobSetup setup_{.options = command_};
  std::vector<NamedFile> files_;
  bool reads_pipe_ = false;
  Sources sources_;
  std::unique_ptr<JobOutputs> outputs_;
  std::unique_ptr<RemoteResults> results_;
  std::unique_ptr<RemoteFeed> feed_;
  std::span<const Change> changes_;

  EventLoop loop_;
  std::vector<std::shared_ptr<RemoteLink>> links_;
  Moment start_;
  Frames position_ = 0;
  /// It stays so after the last block.
  bool is_reading_ = false;
  Index ended_ = 0;
  Index non_finite_ = 0;
  Incidents incidents_;
  End ending_;
  TaskQueue reader_{loop_};
};

}  // namespace

ExitStatus run_remotely(const RunCommand& command) {
  check_remote_flags(command);
  defer_interruptions();
  RemoteRun(command).run();
  if (const auto interruption = capture_interruption()) {
    report("interrupted; the results of the input so far were kept");
    die_of(*interruption);
  }
  return ExitStatus::Success;
}

}  // namespace pl
