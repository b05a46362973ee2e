#include <edflib.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "apps/io/failure.h"
#include "apps/io/formats/edf_reader.h"
#include "apps/io/table/channel_choice.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

/// EDFlib keeps its open files in one table, which it does not guard.
std::mutex edf_table_mutex;

Error edf_refusal(int code) {
  if (code == EDFLIB_FILE_IS_DISCONTINUOUS)
    return {"the recording is discontinuous (EDF+D)", "split it into continuous files, as EDFbrowser does"};
  if (code == EDFLIB_MAXFILES_REACHED) return {"too many EDF files are open at once", "use fewer --threads"};
  return {"the file is not valid EDF or BDF, or is cut short",
          "check it, or mend its header, with EDFbrowser"};
}

class EdfFile {
 public:
  explicit EdfFile(const InputFile& file)
      : descriptor_(file.size() ? open(file.path().c_str(), O_RDONLY | O_CLOEXEC) : -1) {
    if (!descriptor_) throw Error("EDF cannot be read from a pipe", "name the file");
    // EDFlib opens no path twice, and two inputs may share a file.
    const std::string path = fmt::format("/dev/fd/{}", descriptor_.get());
    const std::lock_guard lock(edf_table_mutex);
    if (edfopen_file_readonly(path.c_str(), header_.get(), EDFLIB_DO_NOT_READ_ANNOTATIONS) != 0)
      throw edf_refusal(header_->filetype);
  }
  EdfFile(const EdfFile&) = delete;
  EdfFile& operator=(const EdfFile&) = delete;
  ~EdfFile() {
    const std::lock_guard lock(edf_table_mutex);
    edfclose_file(header_->handle);
  }

  std::string label(Index signal) const { return std::string(trimmed(header_->signalparam[signal].label)); }
  Frames length(Index signal) const { return header_->signalparam[signal].smp_in_file; }
  double rate(Index signal) const {
    return static_cast<double>(header_->signalparam[signal].smp_in_datarecord * EDFLIB_TIME_DIMENSION) /
           static_cast<double>(header_->datarecord_duration);
  }

  std::optional<Timestamp> start() const {
    const edf_hdr_struct& header = *header_;
    return parse_timestamp(fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:07}", header.startdate_year,
                                       header.startdate_month, header.startdate_day, header.starttime_hour,
                                       header.starttime_minute, header.starttime_second,
                                       header.starttime_subsecond));
  }

  std::vector<Index> choose(const ReadOptions& options, const ExpectedSignal& expected) const {
    if (header_->edfsignals == 0 || header_->datarecord_duration <= 0)
      throw Error("the file has only annotations", "give the file with the signals");
    std::vector<TableColumn> columns;
    for (Index signal = 0; signal < header_->edfsignals; ++signal) columns.push_back({{label(signal)}});
    std::vector<Index> signals = named_channels(columns, options, expected);
    if (!signals.empty()) return signals;
    signals.resize(columns.size());
    std::iota(signals.begin(), signals.end(), 0);
    return signals;
  }

  /// The first of them whose rate is not that of the first.
  std::optional<Index> odd_one(const std::vector<Index>& signals) const {
    const auto odd = std::find_if(signals.begin(), signals.end(),
                                  [&](Index signal) { return rate(signal) != rate(signals.front()); });
    return odd == signals.end() ? std::nullopt : std::optional(*odd);
  }

  void read(Index signal, Frames first, std::vector<double>& samples) const {
    const auto count = static_cast<int>(samples.size());
    edfseek(header_->handle, static_cast<int>(signal), first, EDFSEEK_SET);
    if (edfread_physical_samples(header_->handle, static_cast<int>(signal), count, samples.data()) == count)
      return;
    throw Failure(fmt::format("signal '{}'", label(signal)), "reading failed",
                  "check the file and its device");
  }

 private:
  Descriptor descriptor_;
  std::unique_ptr<edf_hdr_struct> header_ = std::make_unique<edf_hdr_struct>();
};

class EdfReader final : public SignalReader {
 public:
  EdfReader(const InputFile& file, const ReadOptions& options, const ExpectedSignal& expected)
      : file_(file),
        signals_(file_.choose(options, expected)),
        rate_(file_.rate(signals_.front())),
        length_(file_.length(signals_.front())) {
    if (const std::optional<Index> odd = file_.odd_one(signals_)) {
      throw Error(fmt::format("signal '{}' is at {}, and '{}' at {}", file_.label(signals_.front()),
                              format_rate(rate_), file_.label(*odd), format_rate(file_.rate(*odd))),
                  "choose signals of one rate with --columns");
    }
    const Index channels = std::ssize(signals_);
    info_ = {.shape = channels == element_count(expected.shape) ? expected.shape : Shape{channels},
             .rate = rate_,
             .frames = length_,
             .start = file_.start()};
    for (const Index signal : signals_) info_.labels.push_back(file_.label(signal));
  }

  void count_from(const Timestamp& time) override {
    first_ = info_.start ? std::llround((info_.start->seconds - time.seconds) * rate_) : 0;
  }
  std::optional<Frames> next_part() override {
    return done_ == 0 && length_ > 0 ? std::optional(first_) : std::nullopt;
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    const Frames count = std::min({most, length_ - done_, Frames{1} << 16});
    const Index channels = std::ssize(signals_);
    std::vector<double> samples(count);
    for (Index c = 0; count > 0 && c < channels; ++c) {
      file_.read(signals_[c], done_, samples);
      with_type(dtype, [&]<class T>(T) {
        for (Frames t = 0; t < count; ++t)
          reinterpret_cast<T*>(target)[t * channels + c] = static_cast<T>(samples[t]);
      });
    }
    done_ += count;
    return count;
  }

  std::optional<double> progress() const override { return fraction_of(done_, length_); }

 private:
  EdfFile file_;
  std::vector<Index> signals_;
  double rate_;
  Frames length_;
  Frames first_ = 0;
  Frames done_ = 0;
};

}  // namespace

std::optional<double> peek_edf_rate(const InputFile& file, const ReadOptions& options) {
  const EdfFile edf(file);
  const std::vector<Index> signals = edf.choose(options, {});
  return edf.odd_one(signals) ? std::nullopt : std::optional(edf.rate(signals.front()));
}

std::unique_ptr<SignalReader> open_edf_reader(const InputFile& file, const ReadOptions& options,
                                              const ExpectedSignal& expected) {
  return std::make_unique<EdfReader>(file, options, expected);
}

}  // namespace pl
