#include "apps/offline/job_outputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/io/interruption.h"
#include "engine/error.h"
#include "pulse/run/state_file.h"

namespace pl {
namespace {

/// "O1 alpha": each channel of the file, by its label or number, with each label of the plan's output.
std::vector<std::string> crossed_labels(const std::vector<std::string>& in_file, Index channels,
                                        const std::vector<std::string>& in_plan) {
  std::vector<std::string> labels;
  for (Index channel = 0; channel < channels; ++channel) {
    const std::string name = channel < std::ssize(in_file) ? in_file[channel] : std::to_string(channel);
    for (const std::string& label : in_plan) labels.push_back(fmt::format("{} {}", name, label));
  }
  return labels;
}

/// A port's signal as files see it: a mono plan's channels lie side by side.
SignalLayout layout_of(const Port& port, const Sources& sources) {
  SignalLayout layout{.name = port.name,
                      .type = port.type,
                      .rate = sources.rate_of(port),
                      .events = port.events,
                      .ratio = port.ratio,
                      .labels = port.labels};
  const SignalInfo& input = sources.signals.front().reader->info();
  if (sources.channels > 1) {
    layout.type.shape = concatenated({sources.channels}, without_unit_axes(port.type.shape));
    layout.labels =
        port.channels() == 1 ? input.labels : crossed_labels(input.labels, sources.channels, port.labels);
  }
  if (input.start && input.start->has_date() && layout.rate) layout.start = input.start;
  // The header that gave the length may be false, so keep the product in range.
  constexpr Frames kLongest = Frames{1} << 40;
  const std::optional<Frames> length = input.frames;
  if (length && *length < kLongest / std::max<Index>(port.ratio.up, 1))
    layout.expected_frames = port.ratio.ceil_of(*length);
  return layout;
}

}  // namespace

Sources open_sources(const JobSetup& setup, std::vector<NamedFile> files) {
  const JobOptions& options = setup.options;
  Sources sources = match_inputs(*setup.plan, std::move(files), options.pipeline, options.reading);
  if (options.realtime && !sources.rate) {
    throw Error(sources.signals.front().place,
                "--realtime needs a rate, and neither the file nor the pipeline states one",
                "give it with --rate");
  }
  return sources;
}

JobOutputs::JobOutputs(JobSetup& setup, const Sources& sources, const JobStream* start)
    : input_count_(std::ssize(setup.plan->inputs)),
      plot_unit_(sources.rate ? TimeUnit::Second : TimeUnit::InputFrame) {
  const JobOptions& options = setup.options;
  const std::vector<Port>& ports = setup.plan->outputs;
  bool writes_audio = false;
  for (const Destination& destination : setup.destinations) {
    SignalLayout layout = layout_of(ports[destination.output], sources);
    layout.has_time_column = options.time_column;
    // The file's first row follows all that a resumed stream has had.
    if (start != nullptr && layout.start)
      layout.start = layout.start->after(-layout.seconds(start->signal_position(), 0));
    const Target target = choose_target(destination, layout, sources.signals.front(), options);
    setup.claims.claim_for_writing(target.path);
    auto file = std::make_unique<OutputFile>(target.path);
    auto writer =
        at_place(file->name(), [&] { return open_writer(*file, target.format, layout, options.bits); });
    sinks_.push_back({destination.output, std::move(file), std::move(writer)});
    writes_audio = writes_audio || target.format.kind == FileFormat::Kind::Audio;
  }
  begin_part(start != nullptr ? start->origin() : 0, start);
  if (options.bits && !writes_audio) {
    throw Error(sinks_.front().file->name(), "--bits is for audio files, and this is not one",
                "leave it out");
  }
  if (!options.plot.empty()) {
    setup.claims.claim_for_writing(options.plot);
    start_plot(setup, sources);
  }
  if (!options.save_state.empty()) {
    setup.claims.claim_for_writing(options.save_state);
    state_file_ = std::make_unique<OutputFile>(options.save_state);
  }
  for (Index output = 0; options.delayed && options.load_state.empty() && output < std::ssize(ports);
       ++output) {
    if (ports[output].events == EventKind::None) write_silence(output, ports[output], sources.channels);
  }
}

void JobOutputs::begin_part(Frames origin, const JobStream* stream) {
  const auto first_of = [&](Index output) { return stream != nullptr ? stream->delivered(output) : 0; };
  for (const Sink& sink : sinks_) sink.writer->begin_part(origin, first_of(sink.output));
  for (Index row = input_count_; row < std::ssize(plot_rows_); ++row)
    plot_rows_[row].lane->begin_part(origin, first_of(row - input_count_));
}

void JobOutputs::start_plot(const JobSetup& setup, const Sources& sources) {
  plot_file_ = std::make_unique<OutputFile>(setup.options.plot);
  const auto add_row = [&](std::string_view role, const Port& port) {
    const SignalLayout layout = layout_of(port, sources);
    plot_rows_.push_back({.title = fmt::format("{}: {}", role, port.name),
                          .frames_per_unit = sources.rate.value_or(1) * port.ratio.value(),
                          .lane = make_lane(layout)});
  };
  for (const Port& port : setup.plan->inputs) add_row("input", port);
  for (const Port& port : setup.plan->outputs) add_row("output", port);
}

void JobOutputs::write_silence(Index output, const Port& port, Index channels) {
  const Buffer silence(port.most_frames * channels * port.type.bytes());
  for (Frames left = port.delay.value_or(0); left > 0; left -= port.most_frames) {
    write(output, silence.data(), std::min(left, port.most_frames));
  }
}

void JobOutputs::note_input(Index input, const std::byte* frames, Frames count) {
  if (plot_file_) plot_rows_[input].lane->write(frames, count);
}

void JobOutputs::write(Index output, const std::byte* frames, Frames count) {
  for (const Sink& sink : sinks_) {
    if (sink.output == output) sink.writer->write(frames, count);
  }
  if (plot_file_) plot_rows_[input_count_ + output].lane->write(frames, count);
}

void JobOutputs::write_state(std::span<const SavedState> streams) {
  state_file_->write(encode_states(streams));
  state_file_->close();
}

void JobOutputs::commit() {
  for (const Sink& sink : sinks_) {
    sink.writer->finish();
    sink.file->close();
  }
  if (plot_file_) {
    plot_file_->write(draw_plot(plot_rows_, plot_unit_));
    plot_file_->close();
  }
  throw_if_interrupted();
  for (const Sink& sink : sinks_) sink.file->commit();
  if (plot_file_) plot_file_->commit();
  // Last, so that the state never runs ahead of the results.
  if (state_file_) state_file_->commit();
}

void JobOutputs::report_warnings(const Warn& warn) const {
  for (const Sink& sink : sinks_) {
    for (const std::string& warning : sink.writer->warnings()) warn(sink.file->name(), warning);
  }
}

}  // namespace pl
