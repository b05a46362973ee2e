#include "apps/daemon/http/file_runs.h"

#include <fmt/format.h>

#include <sys/resource.h>

#include <regex>

#include "apps/daemon/http/temporary_folder.h"
#include "apps/io/formats/npy_writer.h"
#include "apps/io/formats/pcm.h"
#include "apps/io/text.h"
#include "apps/offline/job.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

constexpr Index kMostRuns = 64;
/// The buffers of a run's connection, files and codecs, whatever its signal.
constexpr Index kRunBytes = kMebibyte;
/// A block of frames is also held by the reader, perhaps as float64, and by the writer.
constexpr double kBlockCopies = 4;
constexpr std::string_view kRunSubject = "the file";

struct Run {
  std::shared_ptr<void> ticket;
  MemoryBudget memory;
  ServedPtr served;
  JobOptions options;
  const std::atomic<bool>& is_shutting_down;
  std::string output;
  std::atomic<bool> is_abandoned = false;
  Reservation buffers = memory.reserve(kRunBytes, kRunSubject);
  TemporaryFolder folder;
  OutputFile body{folder / "body"};

  void stop_if_unwanted() const {
    if (is_shutting_down)
      throw Refusal(reasons::kShutdown, "the daemon is shutting down", "try again when it is back");
    if (is_abandoned) throw Refusal(reasons::kAbandoned, "the client hung up", "wait for the result");
  }
};

/// Destroying these objects deletes files, which can take seconds. So it is done on `sweeper`, and never on
/// the event loop.
template <class T>
std::shared_ptr<T> deleted_in_background(T* object, const std::shared_ptr<TaskQueue>& sweeper) {
  return {object, [sweeper](T* done) { sweeper->post([done] { delete done; }); }};
}

/// In a query '+' stands for a space, so `set=g=0@10+5` arrives as "g=0@10 5". A space inside a number can
/// only have been a '+'.
std::vector<std::string> with_plus_signs(std::vector<std::string> changes) {
  static const std::regex lost_plus("([0-9eE]) (?=[0-9])");
  for (std::string& change : changes) {
    const std::size_t value = change.rfind('=') + 1;
    change = change.substr(0, value) + std::regex_replace(change.substr(value), lost_plus, "$1+");
  }
  return changes;
}

/// A warning may quote the file, and clients and proxies refuse long headers: nginx takes 4 KiB in all. So
/// a long warning loses its middle, which leaves the place and the remedy, and late ones are only counted.
void add_warnings(HttpResponse& response, const std::vector<std::string>& warnings) {
  constexpr std::size_t kEndBytes = 240;
  constexpr std::size_t kMostBytes = 2560;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < warnings.size(); ++i) {
    std::string text = printable(warnings[i]);
    if (text.size() > 2 * kEndBytes) {
      const auto letter_start = [&](std::size_t at) {
        while (at > 0 && (text[at] & 0xC0) == 0x80) --at;  // UTF-8 marks a letter's later bytes so.
        return at;
      };
      text = text.substr(0, letter_start(kEndBytes)) + "..." +
             text.substr(std::max(letter_start(text.size() - kEndBytes), text.size() - kEndBytes - 3));
    }
    bytes += text.size() + std::string_view("pulseline-warning: \r\n").size();
    if (bytes > kMostBytes) {
      text =
          count_of(static_cast<Index>(warnings.size() - i), "more warning") + "; 'pulseline run' shows all";
    }
    response.headers.emplace("pulseline-warning", text);
    if (bytes > kMostBytes) return;
  }
}

/// The query's keys are the flags of `pulseline run`.
JobOptions parse_options(const HttpCall& call, const Served& served) {
  JobOptions options{
      .pipeline = {served.name},
      .reading = {call.text("format"), split_list(call.text("columns"), ','), call.flag("strict")},
      .output_format = call.text("output-format"),
      .changes = with_plus_signs(call.values("set"))};
  options.reading.clock = call.text("clock");
  options.reading.encoding = call.text("encoding");
  if (!call.values("gap").empty())
    options.reading.gaps.policy = at_place("gap", [&] { return find_gap_policy(call.text("gap")); });
  // Each row of a small upload may ask for a gap's worth of work.
  constexpr Frames kMostGapFrames = 1'000'000;
  options.reading.gaps.longest = call.number("max-gap", 0, kMostGapFrames);
  options.time_column = call.flag("time-column");
  if (!options.reading.pcm_type.empty())
    at_place("format", [&] { raw_sample_type(options.reading.pcm_type); });
  if (!call.values("bits").empty()) options.bits = parse_all<Index>(call.text("bits")).value_or(1);
  if (const auto rate = call.rate()) options.pipeline.options.rates[""] = *rate;
  options.pipeline.options.resample = call.flag("resample");
  check_options(options);
  return options;
}

std::shared_ptr<const Plan> choose_plan(const Run& run, std::vector<NamedFile>& files) {
  const LoadOptions loading = with_stated_rates(run.options.pipeline.options, files, run.options.reading,
                                                [&] { return run.served->plan; });
  const std::optional<double> rate = loading.rate_of("");
  const bool resamples = loading.resample && rate && rate != run.served->plan->inputs.front().rate;
  if (!resamples) return plan_for_file(*run.served, std::nullopt, run.memory);
  return plan_for_file(*run.served, Resampling{*rate, !loading.held_edges.empty()}, run.memory);
}

HttpResponse execute(const Run& run, const std::shared_ptr<TaskQueue>& sweeper) {
  std::vector<NamedFile> files = open_files({{.path = run.folder / "body"}});
  JobSetup setup{.options = run.options, .plan = choose_plan(run, files)};
  fs::create_directory(run.folder / "result");
  setup.destinations = {{find_output(*setup.plan, run.output), run.folder / "result", /*is_folder=*/true}};
  setup.changes = read_changes(run.options, *setup.plan);

  Job job(setup, std::move(files));
  for (const auto* ports : {&setup.plan->inputs, &setup.plan->outputs}) {
    for (const Port& port : *ports)
      spend_memory(kBlockCopies *
                   static_cast<double>(std::ssize(job.streams()) * port.most_frames * port.type.bytes()));
  }
  std::vector<JobStream*> streams;
  for (JobStream& stream : job.streams()) streams.push_back(&stream);
  for (Batch batch(setup.plan); !job.is_finished(); job.write()) {
    run.stop_if_unwanted();
    job.read();
    push_queued(batch, streams);
  }

  const fs::path result = fs::directory_iterator(run.folder / "result")->path();
  HttpResponse response{.headers = {{"content-type", content_type(result.extension().string().substr(1))}},
                        .file = deleted_in_background(new InputFile(result), sweeper)};
  std::vector<std::string> warnings;
  job.report_warnings([&](std::string_view place, std::string_view message) {
    warnings.push_back(run.folder.hidden_in(fmt::format("{}: {}", place, message)));
  });
  add_warnings(response, warnings);
  return response;
}

/// The body as float32 frames, for a client that has no readers of its own. `port` gives the shape and the
/// rate where a table could be read in several ways.
HttpResponse decode(const Run& run, const Port& port, const std::shared_ptr<TaskQueue>& sweeper) {
  const std::optional<double> rate = run.options.pipeline.options.rate_of("");
  const auto reader = open_reader(InputFile(run.folder / "body"), run.options.reading,
                                  {port.type.shape, rate ? rate : port.rate, port.labels});
  const SignalLayout layout{.type = {reader->info().shape, DType::Float32}};
  OutputFile file(run.folder / "signal.npy");
  const auto writer = open_npy_writer(file, layout);
  const Frames most = 1 + (Index{1} << 16) / std::max<Index>(layout.type.size(), 1);
  spend_memory(kBlockCopies * static_cast<double>(most * layout.type.bytes()));
  std::vector<std::byte> frames(most * layout.type.bytes());
  while (const Frames count = reader->read(DType::Float32, frames.data(), most)) {
    run.stop_if_unwanted();
    writer->write(frames.data(), count);
  }
  writer->finish();
  file.close();
  file.commit();

  HttpResponse response{.headers = {{"content-type", content_type("npy")}},
                        .file = deleted_in_background(new InputFile(run.folder / "signal.npy"), sweeper)};
  if (const auto stated = reader->info().rate)
    response.headers.emplace("pulseline-rate", fmt::to_string(*stated));
  InputFile body(run.folder / "body");
  if (recognise_format(body, run.options.reading).has_columns())
    response.headers.emplace("pulseline-table", "true");
  add_warnings(response, reader->warnings());
  return response;
}

HttpResponse work_in_background(const Run& run, const std::function<HttpResponse()>& work) try {
  // Live streams come first. On Linux this lowers the priority of the calling thread only.
  setpriority(PRIO_PROCESS, 0, 10);
  // A mono pipeline gets a stream for each of the file's channels, so a small file can ask for a great deal.
  Reservation taken(run.memory);
  const MemoryMeter meter = taken.meter(kRunSubject);
  return work();
} catch (const std::exception& fault) {
  throw Refusal(as_refusal(fault).reason(), run.folder.hidden_in(fault.what()));
}

/// Saves the body, and then answers with what `work` makes of it on one of the runners.
void take_body(const HttpCall& call, const std::shared_ptr<Run>& run, Index most_mib, TaskQueue& runners,
               const std::function<HttpResponse()>& work) {
  call.read_body(most_mib, "--max-upload", [call, run, work, &runners](std::string_view piece, bool is_last) {
    run->body.write(piece);
    if (!is_last) return;
    run->body.close();
    run->body.commit();
    call.exchange().on_hang_up([run] { run->is_abandoned = true; });
    runners.run([run, work] { return work_in_background(*run, work); },
                [call](HttpResponse response) { call.exchange().respond(std::move(response)); },
                call.refuser());
  });
}

void check_room(const std::shared_ptr<void>& ticket) {
  if (ticket.use_count() <= kMostRuns) return;
  throw Refusal(reasons::kLimit, fmt::format("{} files are being run, which is the limit", kMostRuns),
                "try later");
}

}  // namespace

void FileRuns::start(const HttpCall& call, const ServedPtr& served) {
  check_room(ticket_);
  if (served->plan->inputs.size() > 1) {
    throw Refusal(reasons::kBadRequest, "a file holds one signal, and the pipeline has several inputs",
                  "use the WebSocket, or 'pulseline run --remote'");
  }
  call.expect_keys({"output", "output-format", "bits", "format", "columns", "rate", "resample", "strict",
                    "set", "clock", "encoding", "gap", "max-gap", "time-column"});
  const std::shared_ptr<Run> run =
      deleted_in_background(new Run{ticket_, call.memory(), served, parse_options(call, *served),
                                    is_shutting_down_, call.text("output")},
                            sweeper_);
  take_body(call, run, options_.upload_mib, runners_, [this, run] { return execute(*run, sweeper_); });
}

void FileRuns::read(const HttpCall& call, const ServedPtr& served) {
  check_room(ticket_);
  call.expect_keys({"input", "format", "columns", "rate", "clock", "encoding"});
  const std::vector<Port>& ports = served->plan->inputs;
  const std::string name = call.values("input").empty() ? ports.front().name : call.text("input");
  const auto port =
      std::find_if(ports.begin(), ports.end(), [&](const Port& its) { return its.name == name; });
  if (port == ports.end()) {
    throw Refusal(reasons::kBadRequest, fmt::format("there is no input '{}'", name),
                  "take a name from /v1/pipelines");
  }
  const std::shared_ptr<Run> run = deleted_in_background(
      new Run{ticket_, call.memory(), served, parse_options(call, *served), is_shutting_down_}, sweeper_);
  take_body(call, run, options_.upload_mib, runners_,
            [this, run, port] { return decode(*run, *port, sweeper_); });
}

}  // namespace pl
